#include "master/input/typed/json_names.h"

#include "common/base/thread.h"
#include "format/jsonl/members.h"
#include "format/jsonl/skim.h"
#include "format/jsonl/syntax.h"
#include "format/text/scanner.h"
#include "format/value/cpp_calls.h"
#include "master/input/table_file.h"
#include "storage/local/file_source.h"

#include <inttypes.h>
#include <stdlib.h>

#define LEAST_STEP_BYTES MIB
#define MOST_STEP_BYTES (32 * MIB)
#define READ_BYTES (128 * KIB)
#define THREAD_BYTES (4 * MIB) /* of the memory, for each thread */

typedef struct {
    table *input;
    uint64_t step_bytes; /* of a plain file, that a thread takes at a time */
    window_budget windows;
    pthread_mutex_t large_window_lock, long_line_turn;
    atomic_bool *has_path; /* by place in `path_names` */

    pthread_mutex_t lock; /* guards the rest */
    size_t next_file;
    uint64_t next_offset;
    size_t failed_file;
    failure *why;
} search;

typedef struct {
    search *shared;
    pthread_t thread;
    long_row_permit permit;
    scanned_rows *lines;
    member_list list;
    name_skimmer skimmer; /* of the names in good lines */
    uint64_t *first_seen; /* by name: its position in a good line, or NO_OFFSET */
    size_t known_count, seen_count;
} searcher;

static void note_names(searcher *self, span line, uint64_t position)
{
    while (self->known_count < self->list.name_count)
        APPEND(self->first_seen, self->known_count) = NO_OFFSET;
    bool is_checked = false;
    for (size_t i = 0; i < self->list.member_count; i++) {
        uint64_t *first = &self->first_seen[self->list.members[i].name];
        if (*first != NO_OFFSET)
            continue;
        if (!is_checked && !(is_checked = utf8_is_valid(line.data, line.size)))
            return;
        *first = position + i;
        self->seen_count++;
        skimmer_add(&self->skimmer, members_name(&self->list, self->list.members[i].name));
    }
}

/* False once all are found. */
static bool note_paths(searcher *self, span line)
{
    const table_request *request = self->shared->input->files->request;
    bool is_any_left = false;
    for (size_t i = 0; i < request->path_name_count; i++) {
        atomic_bool *is_found = &self->shared->has_path[i];
        if (!*is_found && json_find_path(line, request->path_names[i], &self->list.scratch).data)
            *is_found = true;
        is_any_left |= !*is_found;
    }
    return is_any_left;
}

/* Reads the whole lines of a text, and returns their size. Bad ones are left for the join to report. */
static size_t read_lines(searcher *self, span text, bool more, uint64_t position)
{
    scanned_rows *lines = self->lines;
    uint32_t used = 0;
    size_t at_once = 1;
    for (bool seeks_paths = true; used < text.size; used = lines->start[lines->count]) {
        /* Any escape in a name stops the skimmer, so the less that it passes, the less often it is tried. */
        size_t skimmed = seeks_paths ? used : skimmer_pass(&self->skimmer, text, used);
        at_once = skimmed > used + 4 * KIB ? 1 : size_min(2 * at_once, SCANNER_ROWS);
        if ((used = (uint32_t)skimmed) == text.size)
            break;
        scanner_next(&self->shared->input->format, text, used, more, at_once, lines);
        if (!lines->count)
            break;
        for (size_t i = 0; i < lines->count; i++) {
            span line = {text.data + lines->start[i], lines->end[i] - lines->start[i]};
            self->list.member_count = 0;
            if (lines->form[i] == ROW_COMMENT ||
                !(members_read(&self->list, line) || members_read(&self->list, line = json_line_text(line))))
                continue;
            if (UNLIKELY(self->seen_count < self->list.name_count))
                note_names(self, line, position + lines->start[i]);
            seeks_paths = seeks_paths && note_paths(self, line);
        }
    }
    return used;
}

/* Reads the lines that start from `start` up to `end`, where a line's start follows a line end. */
static bool read_step(searcher *self, table_file *file, uint64_t start, uint64_t end, failure *why)
{
    byte_stream *text = file->front.text;
    size_t limit = file->front.row_limit_bytes + 2;
    bool is_inside_line = start > text->offset;
    if (is_inside_line)
        byte_stream_seek(text, start - 1);
    for (size_t least = READ_BYTES; text->offset < end && !self->list.is_full;) {
        long_row_permit_take(&self->permit, least);
        if (!byte_stream_look(text, least, why))
            return false;
        span ahead = byte_stream_ahead(text);
        size_t wanted = is_inside_line ? 1 : size_min(end - text->offset, ahead.size + 1), used = 0;
        size_t cut =
            wanted <= ahead.size ? scanner_cut(&file->input->format, ahead, wanted, !text->ended) : 0;
        if (!is_inside_line)
            used = read_lines(self, cut ? (span){ahead.data, cut} : ahead, !cut && !text->ended,
                              (uint64_t)file->index << POSITION_OFFSET_BITS | text->offset);
        used = is_inside_line ? cut : used;
        is_inside_line &= !cut;
        /* The join stops at a line that is over the limit, and names it. */
        if (!used && (text->ended || ahead.size >= limit))
            break;
        byte_stream_skip(text, used);
        least = used ? READ_BYTES : size_min(2 * ahead.size, limit);
    }
    return true;
}

/* An object is best read in one stream, which fetches ahead. */
static bool is_last_step(const listed_file *file, uint64_t end)
{
    return !file->is_regular || file->calls != &local_file_calls || end >= file->size;
}

/* Only opening a file tells whether it can be read in steps. If it cannot, the first takes it all. */
static bool take_step(searcher *self, size_t index, uint64_t start, failure *why)
{
    table *input = self->shared->input;
    table_file file;
    bool ok = table_file_open(&file, input, index, &self->shared->windows, -1, why);
    uint64_t end = start + self->shared->step_bytes;
    bool is_last = is_last_step(&input->files->list.files[index], end);
    if (ok && (start == 0 || table_file_is_plain(&file)))
        ok = read_step(self, &file, start, table_file_is_plain(&file) && !is_last ? end : NO_OFFSET, why);
    table_file_close(&file);
    long_row_permit_return(&self->permit);
    return ok;
}

static void *search_steps(void *context)
{
    searcher *self = context;
    search *shared = self->shared;
    const listing *list = &shared->input->files->list;
    pthread_mutex_lock(&shared->lock);
    while (shared->next_file < size_min(list->count, shared->failed_file) && !self->list.is_full) {
        size_t index = shared->next_file;
        uint64_t start = shared->next_offset;
        bool is_last = is_last_step(&list->files[index], start + shared->step_bytes);
        shared->next_file += is_last;
        shared->next_offset = is_last ? 0 : start + shared->step_bytes;
        pthread_mutex_unlock(&shared->lock);
        failure why;
        bool ok = take_step(self, index, start, &why);
        pthread_mutex_lock(&shared->lock);
        if (!ok && index < shared->failed_file) {
            shared->failed_file = index;
            *shared->why = why;
        }
    }
    pthread_mutex_unlock(&shared->lock);
    return NULL;
}

typedef struct {
    uint64_t position;
    span name;
} sighting;

static int compare_sightings(const void *a, const void *b)
{
    uint64_t left = ((const sighting *)a)->position, right = ((const sighting *)b)->position;
    return (left > right) - (left < right);
}

static void add_new_name(member_list *names, span name)
{
    if (members_find_name(names, name) == NO_NAME)
        members_add_name(names, name);
}

static void merge_names(const searcher *searchers, size_t count, member_list *names)
{
    sighting *all = NULL;
    size_t total = 0;
    for (const searcher *one = searchers; one < searchers + count; one++) {
        names->is_full |= one->list.is_full;
        for (uint32_t i = 0; i < one->known_count; i++)
            if (one->first_seen[i] != NO_OFFSET)
                APPEND(all, total) = (sighting){one->first_seen[i], members_name(&one->list, i)};
    }
    if (total)
        qsort(all, total, sizeof *all, compare_sightings);
    for (size_t i = 0; i < total; i++)
        add_new_name(names, all[i].name);
    free(all);
}

static bool search_files(search *shared, member_list *names)
{
    const table_files *files = shared->input->files;
    const table_request *request = files->request;
    shared->step_bytes = size_clamp(files->stored_bytes / (8 * size_max(request->threads, 1)),
                                    LEAST_STEP_BYTES, MOST_STEP_BYTES);
    size_t steps = files->stored_bytes / shared->step_bytes +
                   size_min(files->list.count, files->stored_bytes / READ_BYTES + 1);
    size_t count =
        size_clamp(size_min(steps, request->memory_bytes / THREAD_BYTES), 1, size_max(request->threads, 1));
    shared->windows = (window_budget){request->memory_bytes, request->memory_bytes / count,
                                      &shared->large_window_lock, NULL};
    searcher *searchers = allocate(count, sizeof *searchers);
    for (size_t i = count; i-- > 0;) {
        searchers[i] = (searcher){shared, .permit = {&shared->long_line_turn, 4 * READ_BYTES},
                                  .lines = scanned_rows_new(),
                                  .list = {MAX_COLUMNS, request->row_limit_bytes, MAX_COLUMNS}};
        if (i)
            searchers[i].thread = thread_start("mtjoin-names", search_steps, &searchers[i]);
    }
    search_steps(&searchers[0]);
    for (size_t i = 1; i < count; i++)
        pthread_join(searchers[i].thread, NULL);
    merge_names(searchers, count, names);
    for (size_t i = 0; i < count; i++) {
        scanned_rows_free(searchers[i].lines);
        members_free(&searchers[i].list);
        skimmer_free(&searchers[i].skimmer);
        free(searchers[i].first_seen);
    }
    free(searchers);
    return shared->failed_file == SIZE_MAX;
}

/* A table with no rows has whatever keys it is asked for. One with only bad rows is told by its first. */
static bool name_keys(const table *input, member_list *names, failure *why)
{
    const table_files *files = input->files;
    span rows = bytes_span(&files->first_rows), line = {rows.data, 0};
    while (line.size < rows.size && !is_line_end(rows.data[line.size]))
        line.size++;
    if (line.size && !utf8_is_valid(line.data, line.size))
        fail(why, STATUS_INPUT, "its first line is not UTF-8, as JSON must be; --encoding converts a table");
    else if (line.size && !members_read(names, line))
        members_explain(line, why);
    else
        line.size = 0;
    if (line.size)
        return fail_within(why, "%s:%" PRIu64, show_path(files->first_rows_path).text,
                           files->first_rows_line);
    for (size_t i = 0; i < files->request->key_name_count; i++)
        add_new_name(names, files->request->key_names[i]);
    return names->name_count ||
           fail(why, STATUS_INPUT,
                "%s has no JSON object with a name in it; --for %zu --columns NAMES gives it columns",
                show_path(input->name).text, files->request->place);
}

static bool find_names(table *input, member_list *names, failure *why)
{
    const table_request *request = input->files->request;
    search shared = {input,
                     .large_window_lock = PTHREAD_MUTEX_INITIALIZER,
                     .long_line_turn = PTHREAD_MUTEX_INITIALIZER,
                     .has_path = allocate(request->path_name_count + 1, sizeof(atomic_bool)),
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .failed_file = SIZE_MAX,
                     .why = why};
    bool ok =
        search_files(&shared, names) && (names->name_count || names->is_full || name_keys(input, names, why));
    size_t shown_count = names->name_count;
    for (size_t i = 0; i < request->path_name_count; i++)
        if (shared.has_path[i])
            add_new_name(names, request->path_names[i]);
    input->hidden_columns = (uint32_t)(names->name_count - shown_count);
    free((void *)shared.has_path);
    if (ok &&
        (names->is_full || names->name_count > MAX_COLUMNS || names->name_bytes > request->row_limit_bytes))
        return fail(
            why, STATUS_INPUT,
            "%s has names over the limit of 65,536, or of %zu KiB in all; --for %zu --columns picks some",
            show_path(input->name).text, request->row_limit_bytes / KIB, request->place);
    return ok;
}

/* Nothing is read, so a path counts if a picked name starts it. */
static bool pick_names(table *input, member_list *names, failure *why)
{
    const table_request *request = input->files->request;
    const input_options *options = request->options;
    for (size_t i = 0; i < options->column_count; i++) {
        add_new_name(names, bytes_span(&options->column_names[i]));
        if (names->name_count == i)
            return fail(why, STATUS_USAGE, "--columns picks '%s' twice",
                        show(bytes_span(&options->column_names[i])).text);
    }
    for (const span *path = request->path_names; path < request->path_names + request->path_name_count;
         path++)
        for (size_t dot = 0; dot < path->size; dot++)
            if (path->data[dot] == '.' &&
                members_find_name(names, (span){path->data, dot}) < options->column_count)
                add_new_name(names, *path);
    input->hidden_columns = (uint32_t)(names->name_count - options->column_count);
    return true;
}

bool json_names_find(table *input, failure *why)
{
    member_list names = {0};
    bool is_picked = input->files->request->options->column_count;
    bool ok = is_picked ? pick_names(input, &names, why) : find_names(input, &names, why);
    input->columns = (uint32_t)names.name_count;
    input->first_path = is_picked ? 0 : input->columns - input->hidden_columns;
    input->names = allocate(input->columns + 1, sizeof *input->names);
    for (uint32_t i = 0; i < input->columns; i++)
        input->names[i] = bytes_copy(members_name(&names, i));
    members_free(&names);
    return ok;
}
