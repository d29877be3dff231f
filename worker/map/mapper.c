#include "worker/map/mapper.h"

#include "format/columnar.h"
#include "format/value/render.h"
#include "worker/map/filter.h"
#include "worker/map/made_slots.h"
#include "worker/map/ordinal_slots.h"
#include "worker/map/unpacker.h"

#include <assert.h>

/* Little enough to stay in a core's cache. */
#define MOST_READ_BYTES (256 * KIB)

static bool write_reject(mapper *self, span row)
{
    span reason = span_of(self->context->why.text);
    uint8_t *start = arena_room(&self->made, reason.size + 2 * row.size + 2);
    uint8_t *to = mempcpy(mempcpy(start, reason.data, reason.size), ": ", 2);
    for (size_t i = 0; i < row.size; i++) {
        uint8_t byte = row.data[i];
        if (is_line_end(byte)) {
            *to++ = '\\';
            byte = byte == '\n' ? 'n' : 'r';
        }
        *to++ = byte;
    }
    const group line = {1, 1, 1, .fields = &(span){start, (size_t)(to - start)}};
    return self->rejects.take(self->rejects.stage, STREAM_REJECTS, group_all(&line), 0);
}

static bool reject(void *context, span row, bool isolated)
{
    mapper *self = context;
    if (!self->context->plan->keep_rejects || !isolated)
        return false;
    self->context->counts.tables[self->table].rejected++;
    return self->context->muted || write_reject(self, row);
}

void mapper_free(mapper *self)
{
    if (self->reader)
        self->reader->release(self->reader);
    self->reader = NULL;
    key_maker_free(&self->keys);
    arena_free(&self->made);
    group_free(&self->records);
}

static row_reader *reader_for(mapper *self, map_input input)
{
    if (self->reader && self->table == input.table)
        return self->reader;
    mapper_free(self);
    stage_context *context = self->context;
    stage_context_trim(context); /* the reader takes its place */
    const job *plan = context->plan;
    const table_plan *table = &plan->tables[input.table];
    self->table = input.table;
    self->made.permit = &context->permit;
    self->keys = (key_maker){&plan->keys,
                             &table->nulls,
                             table->key_columns,
                             table->key_count,
                             &self->made,
                             .row_limit_bytes = plan->row_limit_bytes,
                             .described = table->format.described,
                             .values = &table->values};
    self->reader = format_reader_new(&(reader_settings){
        .table = &table->format,
        .output = &plan->output.format,
        .row_limit_bytes = plan->row_limit_bytes,
        .read_bytes = buffer_fit(size_min(context->limits->batch_bytes, MOST_READ_BYTES)),
        .files = self->files,
        .made = &self->made,
        .counts = &context->counts.tables[input.table],
        .judges_all = input.judges_all,
        .cancelled = context->cancelled,
        .why = &context->why,
        .nulls = &table->nulls,
        .times = &table->values,
        .reject = reject,
        .context = self,
        .keeps_rejects = plan->keep_rejects,
        .memory_bytes = context->limits->table_bytes,
        .scratch = self->scratch,
    });
    self->sieve = (row_sieve){self->reader, reject, self, &table->format, .made = &self->made};
    return self->reader;
}

static void fill_positions(mapper *self, span *slots)
{
    uint64_t positions[GROUP_ROWS];
    self->reader->positions(self->reader, positions);
    uint8_t *to = arena_room(&self->made, self->records.count * POSITION_BYTES);
    for (size_t row = 0; row < self->records.count; row++) {
        uint64_t big_endian = __builtin_bswap64(positions[row]);
        slots[row] = (span){to, POSITION_BYTES};
        to = mempcpy(to, &big_endian, POSITION_BYTES);
    }
    self->made.next = to;
}

static bool fill_slots(mapper *self, const table_plan *table)
{
    row_reader *reader = self->reader;
    for (size_t i = 0; i < table->slot_count; i++) {
        const slot_plan *slot = &table->slots[i];
        span *slots = group_field(&self->records, i + 1);
        if (slot->kind == SLOT_TEXT)
            reader->render(reader, slot_run(slot), slots);
        else if (slot->kind == SLOT_TEXT_UNLESS_NULL)
            made_slots_unless_null(&self->keys, reader, slot_run(slot), self->records.count, slots);
        else if (slot->kind == SLOT_TEXT_UNLESS_KEY)
            made_slots_unless_key(&self->records, reader, slot_run(slot), slots);
        else if (slot->kind == SLOT_FIELDS)
            made_slots_fields(&self->context->plan->output.format, reader, slot_run(slot),
                              self->records.count, &self->made, slots);
        else if (slot->kind == SLOT_KEY_PART)
            key_maker_parts(&self->keys, reader, slot->column, self->records.count, slots);
        else if (slot->kind == SLOT_POSITION)
            fill_positions(self, slots);
        else if (slot->kind == SLOT_ROW)
            reader->originals(reader, slots);
        else if (!ordinal_slots_fill(self->context, table, slot, &self->sieve, &self->made, slots))
            return false;
    }
    return true;
}

/* A typed row is rendered a value at a time, and may be mostly names and nulls that its text does not have.
 */
static size_t most_rendered_rows(const job *plan, const table_plan *table)
{
    const output_format *output = &plan->output.format;
    size_t row_bytes = 1;
    bool is_typed = format_is_typed(table->format.kind) || format_is_typed(output->kind);
    for (size_t i = 0; i < table->slot_count; i++) {
        const slot_plan *slot = &table->slots[i];
        if (slot->kind == SLOT_FIELDS)
            row_bytes += render_overhead_bytes(&(output_format){.kind = FORMAT_TEXT}, slot_run(slot));
        else if (is_typed && (slot->kind == SLOT_TEXT || slot->kind == SLOT_TEXT_UNLESS_NULL))
            row_bytes += render_overhead_bytes(output, slot_run(slot));
    }
    return size_max(MOST_READ_BYTES / row_bytes, 1);
}

static bool map_section(mapper *self, record_sink out)
{
    stage_context *context = self->context;
    const table_plan *table = &context->plan->tables[self->table];
    group *records = &self->records;
    group_prepare(records, 1 + table->slot_count);
    size_t capacity = size_min(records->capacity, most_rendered_rows(context->plan, table));
    for (size_t max_rows = size_min(capacity, key_maker_capacity(&self->keys));;) {
        arena_clear(&self->made);
        if (!self->reader->next(self->reader, max_rows, &records->count))
            return false;
        if (!records->count)
            return true;
        assert(records->count <= max_rows);
        context->rows_mapped += records->count;
        row_sieve_start(&self->sieve, records->count);
        if (table->test_count) {
            if (!filter_rows(table, &self->sieve, &self->made, &context->counts.tables[self->table],
                             &context->why))
                return false;
            if (!row_sieve_kept(&self->sieve))
                continue;
        }
        if (!key_maker_fill(&self->keys, self->reader, records, &context->why))
            return false;
        if (!fill_slots(self, table))
            return false;
        row_sieve_apply(&self->sieve, records);
        context->counts.tables[self->table].rows += records->count;
        if (records->count && !out.take(out.stage, records))
            return false;
    }
}

bool mapper_accepts(const table_format *table, const chunk *rows)
{
    size_t left = buffer_span(rows->text).size;
    for (const file_section *section = rows->sections; section < rows->sections + rows->section_count;
         section++) {
        if ((section->is_packed && (rows->text || format_is_columnar(table->kind))) ||
            (rows->text && section->size > left) || !format_file_is_sound(table, &section->file))
            return false;
        left -= rows->text ? section->size : 0;
    }
    return !left;
}

static bool map_packed(mapper *self, const file_section *packed, record_sink out)
{
    stage_context *context = self->context;
    unpacker file;
    bool ok = unpacker_open(&file, context, self->files, &context->plan->tables[self->table].format, packed);
    while (ok && (ok = unpacker_next(&file, &context->why)) && file.text) {
        self->reader->begin(self->reader, &file.section, buffer_span(file.text));
        ok = map_section(self, out) && !stage_is_cancelled(context);
    }
    unpacker_close(&file);
    return ok;
}

bool mapper_read(mapper *self, map_input input, const chunk *rows, record_sink out)
{
    row_reader *reader = reader_for(self, input);
    size_t offset = 0;
    for (const file_section *section = rows->sections; section < rows->sections + rows->section_count;
         offset += section++->size) {
        if (!section->is_packed)
            reader->begin(reader, section,
                          rows->text ? (span){rows->text->data + offset, section->size} : (span){0});
        if (!(section->is_packed ? map_packed(self, section, out) : map_section(self, out)))
            return false;
    }
    return true;
}

bool mapper_can_read(mapper *self, const stored_file *file)
{
    buffer *first_byte = NULL;
    bool can_read = self->files->read(self->files, file, 0, 1, &first_byte, &(failure){0});
    buffer_release(first_byte);
    return can_read;
}

bool mapper_survey(mapper *self, map_input input, const input_file *file, survey *range)
{
    row_reader *reader = reader_for(self, input);
    return reader->survey(reader, file, range);
}
