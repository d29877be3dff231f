#include "worker/map/mapper.h"

#include "worker/map/slots.h"
#include "worker/map/survey.h"
#include "worker/run/pipeline.h"

#include <inttypes.h>

typedef struct {
    const table_plan *table;
    const chunk_file *file;
    row_width width;
    table_tally *counts;
    /* Tagged lines are read once for each tag. Only the first reading counts and judges what is not its own.
     */
    bool is_first_reading;

    span text;
    bool more;
    uint64_t position; /* of the text */
    uint64_t line;     /* at offset `counted`: lines are counted only when one must be named */
    uint32_t counted;
} reading;

static void count_lines_to(reading *input, uint32_t offset)
{
    input->line += scanner_count_lines((span){input->text.data + input->counted, offset - input->counted});
    input->counted = offset;
}

static bool fail_at(lane *self, reading *input, uint32_t offset)
{
    count_lines_to(input, offset);
    return fail_within(&self->why, "%s:%" PRIu64, show_path((const char *)input->file->name.data).text,
                       input->line);
}

static bool fail_long_row(lane *self, reading *input, uint32_t start)
{
    row_extent row = row_scan(&input->table->format, input->text, start, false, NULL, 0);
    bool is_open = row.form == ROW_OPEN_QUOTE || row.form == ROW_QUOTED_LINE_BREAK;
    lane_fail_long_row(self, is_open ? "a quote opens here, and its row" : "the row");
    return fail_at(self, input, is_open ? row.quote_at : start);
}

static bool write_reject(lane *self, span row)
{
    span reason = span_of(self->why.text);
    size_t size = reason.size + 2 * row.size + 3;
    buffer *frame = outlet_frame(self, STREAM_REJECTS, size);
    if (!frame)
        return false;
    uint8_t *to = mempcpy(mempcpy(frame->data + frame->size, reason.data, reason.size), ": ", 2);
    for (size_t i = 0; i < row.size; i++) {
        uint8_t byte = row.data[i];
        if (is_line_end(byte)) {
            *to++ = '\\';
            byte = byte == '\n' ? 'n' : 'r';
        }
        *to++ = byte;
    }
    *to++ = '\n';
    frame->size = (size_t)(to - frame->data);
    return true;
}

/* Deals with a bad row, whose reason is in the lane's failure. True if the job goes on without it. */
static bool reject(lane *self, reading *input, const row_extent *row)
{
    fail_at(self, input, row->form == ROW_OPEN_QUOTE ? row->quote_at : row->start);
    /* Once a stray quote has swallowed a line break, no later row can be trusted to start where it seems to.
     */
    if (!self->run->plan->keep_rejects || row->form >= ROW_QUOTED_LINE_BREAK)
        return false;
    input->counts->rejected++;
    return self->out.muted ||
           write_reject(self, (span){input->text.data + row->start, row->end - row->start});
}

static bool judge_tagged(lane *self, reading *input, const row_extent *row, span text, bool *is_good)
{
    uint8_t tag = row_tag(text);
    *is_good = tag == input->table->tag && row->fields >= 2;
    if (!input->is_first_reading || (tag && row->fields >= 2))
        return true;
    if (!tag) {
        input->counts->skipped++;
        input->counts->untagged += !row_is_blank(&input->table->format, text);
        return true;
    }
    fail(&self->why, STATUS_INPUT, "the line has the tag %c: but no tab", tag);
    return reject(self, input, row);
}

/* For any row that is not plainly good. False if it ends the job. */
static bool judge(lane *self, reading *input, size_t index, bool *is_good)
{
    const scanned_rows *rows = self->rows;
    const dialect *format = &input->table->format;
    row_extent row = {rows->form[index], rows->start[index], rows->end[index],
                      .fields = rows->first[index + 1] - rows->first[index]};
    span text = {input->text.data + row.start, row.end - row.start};
    *is_good = false;
    if (text.size > self->run->plan->row_limit_bytes)
        return fail_long_row(self, input, row.start);
    if (row.form == ROW_COMMENT)
        return true;
    if (input->table->tag)
        return judge_tagged(self, input, &row, text, is_good);
    if (row_is_blank(format, text)) {
        input->counts->skipped++;
        return true;
    }
    if (row.form > ROW_UNFINISHED || row.fields == SCANNER_ROW_FIELDS)
        row = row_scan(format, input->text, row.start, input->more, NULL, 0);
    *is_good =
        row_check(format, &input->width, input->text, &row, rows->ends + rows->first[index], &self->why);
    return *is_good || reject(self, input, &row);
}

/* Nearly every group of a table is all plain rows, which takes far less to see than to judge them one by one.
 */
ROW_LOOP static bool take_plain_rows(const scanned_rows *rows, const reading *input, size_t limit,
                                     good_rows *good)
{
    size_t count = rows->count;
    uint32_t columns = input->width.columns, doubt = 0;
    if (!rows->all_regular || rows->start[count] - rows->start[0] > limit)
        return false;
    for (size_t i = 0; i < count; i++) {
        doubt |= (rows->first[i + 1] - rows->first[i]) ^ columns;
        good->start[i] = rows->start[i];
        good->first[i] = rows->first[i];
        good->fields[i] = columns;
    }
    /* A row that starts with a space or a separator may be blank. */
    const uint8_t *text = input->text.data, separator = input->table->format.separator;
    for (size_t i = 0; i < count; i++)
        if (UNLIKELY(text[rows->start[i]] <= ' ' || text[rows->start[i]] == separator))
            return false;
    memset(good->irregular, false, count);
    good->count = count;
    good->any_irregular = false;
    return !doubt;
}

ALWAYS_INLINE bool pick_rows(lane *self, reading *input, good_rows *good, bool is_tagged)
{
    const scanned_rows *rows = self->rows;
    const uint8_t *text = input->text.data, separator = input->table->format.separator,
                  own_tag = input->table->tag;
    uint32_t columns = input->width.columns, limit = self->run->plan->row_limit_bytes;
    if (!is_tagged && take_plain_rows(rows, input, limit, good))
        return true;
    size_t count = 0;
    good->any_irregular = false;
    for (size_t i = 0, scanned = rows->count; i < scanned; i++) {
        uint32_t start = rows->start[i], size = rows->end[i] - start,
                 fields = rows->first[i + 1] - rows->first[i];
        uint8_t tag = is_tagged ? row_tag((span){text + start, size}) : 0;
        bool is_good = is_tagged ? tag == own_tag : true;
        bool is_plain = (rows->form[i] == ROW_REGULAR) & (size - 1 < limit) &
                        (is_tagged ? (tag != 0) & (fields >= 2)
                                   : (fields == columns) & (text[start] != ' ') & (text[start] != separator));
        good->irregular[count] = false;
        if (UNLIKELY(!is_plain)) {
            if (!judge(self, input, i, &is_good))
                return false;
            good->irregular[count] = rows->form[i] != ROW_REGULAR || fields < columns;
            good->any_irregular |= is_good && good->irregular[count];
        }
        good->start[count] = start + (is_tagged ? TAG_BYTES : 0);
        good->first[count] = rows->first[i];
        good->fields[count] = fields;
        count += is_good;
    }
    good->count = count;
    return true;
}

/* Maps every whole row of the text, and says how many bytes that was. */
static bool map_text(lane *self, reading *input, uint32_t *used)
{
    const job *plan = self->run->plan;
    phase step = self->run->step;
    good_rows good = {.text = input->text.data, .ends = self->rows->ends, .position = input->position};
    for (*used = 0;; *used = self->rows->start[self->rows->count]) {
        group_prepare(&self->source, 1 + input->table->slot_count);
        scanner_next(&input->table->format, input->text, *used, input->more, self->source.capacity,
                     self->rows);
        if (!self->rows->count)
            return true;
        if (!(input->table->tag ? pick_rows(self, input, &good, true) : pick_rows(self, input, &good, false)))
            return false;
        if (!good.count)
            continue;
        input->counts->rows += good.count;
        self->out.rows_mapped += good.count;
        if (!slots_fill(self, input->table, input->file, &good, &self->source) ||
            !pipeline_enter(self, step.join, phase_side(plan, step), &self->source))
            return false;
    }
}

static bool map_range(lane *self, reading *input, uint64_t left)
{
    size_t limit = self->run->plan->row_limit_bytes + 2;
    for (size_t piece = range_piece_bytes(self); left;) {
        lane_will_hold(self, size_min(piece, left));
        if (run_is_cancelled(self->run) ||
            !shared_file_read(&self->file, self->run->settings, input->file, position_offset(input->position),
                              size_min(piece, left), &self->text, &self->why))
            return false;
        input->text = buffer_span(self->text);
        input->more = input->text.size < left;
        uint32_t used;
        if (!map_text(self, input, &used))
            return false;
        if (!input->more)
            break;
        if (!used && piece >= limit)
            return fail_long_row(self, input, 0);
        piece = used ? range_piece_bytes(self) : size_min(piece * 4, limit);
        count_lines_to(input, used);
        input->counted = 0;
        input->position += used;
        left -= used;
    }
    return true;
}

static bool file_is_sound(const table_plan *table, const chunk_file *file)
{
    return (!file->order_count || file->order_count == table->columns) &&
           file->most_fields <= SCANNER_ROW_FIELDS;
}

bool mapper_accepts(const table_plan *table, const message *task)
{
    size_t left = buffer_span(task->payload).size;
    for (size_t i = 0; i < task->rider_count; i++) {
        if (task->riders[i].size > left || !file_is_sound(table, &task->riders[i].file))
            return false;
        left -= task->riders[i].size;
    }
    return file_is_sound(table, &task->file) && (!task->payload || left == task->bytes);
}

static reading begin_reading(lane *self, const chunk_file *file, uint64_t position, uint64_t line)
{
    const job_run *run = self->run;
    size_t index = phase_table(run->plan, run->step);
    const table_plan *table = &run->plan->tables[index];
    return (reading){
        .table = table,
        .file = file,
        .width = {table->columns, (uint32_t)size_max(file->most_fields, table->columns), table->pad},
        .counts = &self->counts.tables[index],
        .is_first_reading = run->step.kind == PHASE_LOAD,
        .position = position,
        .line = line};
}

bool mapper_read_chunk(lane *self, const message *task)
{
    if (!self->rows)
        self->rows = scanned_rows_new();
    reading input = begin_reading(self, &task->file, task->unit, task->line);
    if (!task->payload) {
        uint64_t offset = size_min(position_offset(task->unit), task->file.size);
        return map_range(self, &input, size_min(task->bytes, task->file.size - offset));
    }
    input.text = (span){task->payload->data, task->bytes};
    uint32_t used;
    bool ok = map_text(self, &input, &used);
    for (size_t i = 0; ok && i < task->rider_count; i++) {
        const chunk_rider *rider = &task->riders[i];
        span text = {input.text.data + input.text.size, rider->size};
        input = begin_reading(self, &rider->file, rider->position, rider->first_line);
        input.text = text;
        ok = map_text(self, &input, &used);
    }
    return ok;
}
