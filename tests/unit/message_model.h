/* An example of each kind of message, and a comparison that does not go through the codec. */
#pragma once

#include "proto/wire/address.h"
#include "proto/wire/message.h"

#include <stdlib.h>

#define TEXT(words) bytes_copy(span_of(words))
#define ON_HEAP(type, ...)                                                                                   \
    memcpy(allocate(1, sizeof((type[]){__VA_ARGS__})), (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

static inline table_column example_column(void)
{
    return (table_column){
        TEXT("a.b"), TEXT("\"a.b\":"), {TYPE_DECIMAL, 16, 8, 38, 2, true, true, 3}, KEY_AS_TIME, true, true};
}

static inline table_plan example_table(void)
{
    return (table_plan){bytes_copy(span_of("a.csv")),
                        {FORMAT_TAGGED,
                         2,
                         {';', '\'', QUOTING_RFC, '\\', true, 2, "##"},
                         true,
                         'B',
                         .has_constants = true,
                         .described = ON_HEAP(table_column, example_column(), example_column()),
                         .described_count = 2},
                        .nulls = {.spellings = ON_HEAP(bytes, TEXT("NA")), .count = 1},
                        .key_columns = ON_HEAP(uint32_t, 1),
                        .key_count = 1,
                        .slots = ON_HEAP(slot_plan, {SLOT_TEXT, 1, 1, 2, 6, 3}, {SLOT_ROW, 0, 2, 0, 0, 0}),
                        .slot_count = 2,
                        .tests = ON_HEAP(value_test, {1, TEST_ABOVE, KIND_TEXT, TEXT("ordinal")}),
                        .test_count = 1,
                        .values = {true, true, -3600, TEXT("%d/%m/%Y")}};
}

/* It serves any join of the example, so its second field has one piece. */
static inline shape example_shape(side from)
{
    piece text = from == SIDE_LEFT ? (piece){.literal = TEXT("x\n")} : (piece){PIECE_COPY, from, .field = 1};
    return (shape){ON_HEAP(field_plan, {ON_HEAP(piece, {PIECE_KEY_PART, from, .field = 1}), 1},
                           {ON_HEAP(piece, text), 1}),
                   2};
}

static inline sample example_sample(void)
{
    return (sample){.halvings = 3, .keys = bytes_copy((span){(const uint8_t *)"\2\0id\1\0k", 7})};
}

static inline join_plan example_join(void)
{
    return (join_plan){1,
                       {{{OP_NEAR, {1, 2}}},
                        1,
                        .within = TEXT("distance"),
                        .pick = PICK_CLOSEST,
                        .position_field = 2,
                        .range_values = example_sample()},
                       example_shape(SIDE_RIGHT),
                       {example_shape(SIDE_LEFT), example_shape(SIDE_RIGHT)},
                       {example_shape(SIDE_LEFT), example_shape(SIDE_RIGHT)},
                       .unique = {true, true},
                       .unmatched_field = {0, 2},
                       .build = SIDE_RIGHT,
                       .partitions = 256};
}

static inline job example_job(void)
{
    return (job){{.ignore_case = true, .normalize = true, .trim = true, .numeric = true, .match_null = true},
                 ON_HEAP(table_plan, example_table(), example_table(), example_table()),
                 3,
                 ON_HEAP(join_plan, example_join(), example_join()),
                 2,
                 {{3,
                   {',', '"', QUOTING_RFC, .escape = 0},
                   true,
                   true,
                   FORMAT_JSONL,
                   ON_HEAP(table_column, example_column(), example_column(), example_column()),
                   3},
                  true,
                  COMPRESSION_ZSTD,
                  TEXT("a,b,c\n")},
                 .diff = {false, ON_HEAP(diff_run, {{1, 0}, {1, 2}, 1}), 1,
                          ON_HEAP(diff_column, {TEXT("b"), KEY_AS_TIME, true}), 1, 2},
                 .keep_rejects = true,
                 .sample_keys = true,
                 .seed = UINT64_MAX,
                 .row_limit_bytes = 70000,
                 .frame_bytes = 300,
                 .window_bytes = 200,
                 .parts_folder = TEXT("/data/out"),
                 .fetches_objects = true};
}

static inline heavy_key example_heavy_key(void)
{
    return (heavy_key){TEXT("hot"), {70000, 300}, SIDE_RIGHT};
}

static inline tally example_tally(void)
{
    join_tally join = {{1, 2},         {3, 4}, {5, 6},       21, 22, {2, 4}, 7,
                       {8, 9, 10, 11}, {0, 1}, {{31}, {32}}, 12, 13, 14,     .heaviest = example_heavy_key()};
    join.matched_keys = example_sample();
    join.most_repeated = TEXT("twice");
    join.most_repeats = 2;
    join.right_repeats = example_sample();
    for (int which = 0; which < 2; which++)
        join.unmatched_keys[which] = example_sample();
    return (tally){ON_HEAP(table_tally, {1, 2, 3, 4, 19}, {5, 6, 7, 8, 20}),
                   2,
                   ON_HEAP(join_tally, join),
                   1,
                   15,
                   16,
                   ON_HEAP(uint64_t, 17, 18),
                   2};
}

static inline input_file example_file(void)
{
    return (input_file){{TEXT("a.csv"), TEXT("/data/a.csv"), 1 << 30, 2, 3, TEXT("\"tag\"")},
                        3,
                        ON_HEAP(uint32_t, 1, 0),
                        2,
                        ON_HEAP(file_constant, {2, TEXT("x")}),
                        1,
                        {{4, 5, 6, 7}, ENDING_CRLF}};
}

static inline division example_division(void)
{
    return (division){ON_HEAP(uint32_t, 150, 16000), 2, TEXT("\1")};
}

/* Sets the members that proto/wire/message.h says the kind carries. */
static inline message example_body(message_kind kind)
{
    switch (kind) {
    case MESSAGE_HELLO:
        return (message){.timeout_ms = UINT32_MAX};
    case MESSAGE_RESERVE:
    case MESSAGE_GRANT:
    case MESSAGE_CREDIT:
        return (message){.bytes = UINT64_MAX};
    case MESSAGE_START:
        return (message){.start = {example_job(), ON_HEAP(address, {"127.0.0.1", 1}, {"::1", UINT16_MAX}), 2,
                                   1, example_division(), 6}};
    case MESSAGE_BEGIN:
        return (message){.begin = {4, ON_HEAP(part_size, {400, 3}), 1, TEXT("\1"), example_sample(),
                                   MAX_PARTITIONS, example_division(), TEXT("hashes"), 70000}};
    case MESSAGE_REACH:
    case MESSAGE_REACHED:
        return (message){
            .reach = {63, true,
                      ON_HEAP(stored_file, {TEXT("a.csv"), TEXT("/data/a.csv"), 1, 2, .fingerprint = 3}), 1}};
    case MESSAGE_SURVEY:
        return (message){.survey = {example_file(), {1, 2, 3, 0, true}}};
    case MESSAGE_CHUNK:
        return (message){
            .task = {1, true,
                     ON_HEAP(file_section, {example_file(), 1, 2, 3, true, 0, {0}, true},
                             {example_file(), 4, 5, 6, false, 7, bytes_copy(span_of("layout")), false}),
                     2}};
    case MESSAGE_PARTITION:
        return (message){.task = {.unit = 1, .muted = true}};
    case MESSAGE_GOODBYE:
        return (message){.status = STATUS_SYSTEM};
    case MESSAGE_WELCOME:
        return (message){.worker = {1, 2, 3, 4, 5, 6, 7, 1}};
    case MESSAGE_SURVEYED:
        return (message){.survey.range = {1, NO_OFFSET, 3, 4, false}};
    case MESSAGE_OUTPUT:
        return (message){.output = {1, STREAM_REJECTS}};
    case MESSAGE_DONE:
        return (message){.done = {1, 3, 4, {2, TEXT("part-1"), 5}, example_tally()}};
    case MESSAGE_FAILED:
        return (message){.failed = {NO_UNIT, STATUS_INPUT, TEXT("a.csv: line 2")}};
    case MESSAGE_ENDED:
        return (message){.ended = {ON_HEAP(part_size, {0, 0}, {400, 3}), 2, example_sample(), example_tally(),
                                   TEXT("met")}};
    case MESSAGE_HEAVY:
        return (message){.heavy = {1, example_heavy_key()}};
    case MESSAGE_HEARTBEAT:
        return (message){.spent = {1, 2, 3, 4}};
    case MESSAGE_TICKET:
        return (message){.ticket = {1, 2, 3, TEXT("http://127.0.0.1/a\n")}};
    case MESSAGE_TICKET_WANTED:
        return (message){.ticket = {1, 2, .first_part = 3}};
    case MESSAGE_PEER_LOST:
        return (message){.lost_member = 2};
    case MESSAGE_BATCH:
    case MESSAGE_REPLICA:
    case MESSAGE_MARKS:
    case MESSAGE_CENSUS:
    case MESSAGE_PING:
        return (message){.peer = {1, 2, 3, 4, SIDE_RIGHT, 5, 6}};
    default:
        return (message){0};
    }
}

/* For message_free(). */
static inline message *example_message(message_kind kind)
{
    message *content = allocate(1, sizeof *content);
    *content = example_body(kind);
    content->version = PROTOCOL_VERSION;
    content->kind = kind;
    content->job_id = 0x0123456789abcdef;
    content->epoch = 300;
    content->sequence = 70000;
    return content;
}

/* Each compares a member of *a and *b. SAME_ARRAY is for items with no padding and no pointers. */
#define SAME(member) (a->member == b->member)
#define SAME_TEXT(member) span_equal(bytes_span(&a->member), bytes_span(&b->member))
#define SAME_BY(equal, member) equal(&a->member, &b->member)
#define SAME_ARRAY(items, count)                                                                             \
    span_equal((span){(const uint8_t *)a->items, a->count * sizeof *a->items},                               \
               (span){(const uint8_t *)b->items, b->count * sizeof *b->items})

static inline bool dialects_equal(const dialect *a, const dialect *b)
{
    return SAME(separator) && SAME(quote) && SAME(quoting) && SAME(escape) && SAME(doubts_escape) &&
           SAME(comment_size) && memcmp(a->comment, b->comment, sizeof a->comment) == 0;
}

static inline bool columns_equal(const table_column *a, const table_column *b)
{
    return SAME_TEXT(name) && SAME_TEXT(label) && SAME_BY(column_type_equal, type) && SAME(form) &&
           SAME(is_needed) && SAME(is_path);
}

static inline bool tables_equal(const table_plan *a, const table_plan *b)
{
    bool same = SAME_BY(dialects_equal, format.dialect) && SAME(format.kind) && SAME(format.tag) &&
                SAME(format.columns) && SAME(format.pad) && SAME(format.added_columns) &&
                SAME(format.has_constants) && SAME(nulls.count) && SAME_ARRAY(key_columns, key_count) &&
                SAME_ARRAY(slots, slot_count) && SAME(format.described_count) && SAME(test_count) &&
                SAME(values.as_text) && SAME(values.has_zone) && SAME(values.zone_seconds) &&
                SAME_TEXT(values.time_format);
    for (size_t i = 0; same && i < a->test_count; i++)
        same = SAME(tests[i].column) && SAME(tests[i].passing) && SAME(tests[i].kind) &&
               SAME_TEXT(tests[i].value);
    for (size_t i = 0; same && i < a->format.described_count; i++)
        same = SAME_BY(columns_equal, format.described[i]);
    for (size_t i = 0; same && i < a->nulls.count; i++)
        same = SAME_TEXT(nulls.spellings[i]);
    return same;
}

static inline bool fields_equal(const field_plan *a, const field_plan *b)
{
    bool same = SAME(piece_count);
    for (size_t i = 0; same && i < a->piece_count; i++)
        same = SAME(pieces[i].kind) && SAME(pieces[i].from) && SAME(pieces[i].field) &&
               SAME_TEXT(pieces[i].literal) && SAME(pieces[i].has_fallback) && SAME(pieces[i].fallback) &&
               SAME(pieces[i].fallback_from);
    return same;
}

static inline bool shapes_equal(const shape *a, const shape *b)
{
    bool same = SAME(field_count);
    for (size_t i = 0; same && i < a->field_count; i++)
        same = SAME_BY(fields_equal, fields[i]);
    return same;
}

static inline bool samples_equal(const sample *a, const sample *b)
{
    return SAME(halvings) && SAME_TEXT(keys);
}

static inline bool conditions_equal(const conditions *a, const conditions *b)
{
    return SAME_ARRAY(comparisons, count) && SAME(is_interval[SIDE_LEFT]) && SAME(is_interval[SIDE_RIGHT]) &&
           SAME_TEXT(within) && SAME(pick) && SAME(position_field) && SAME_BY(samples_equal, range_values);
}

static inline bool joins_equal(const join_plan *a, const join_plan *b)
{
    bool same = SAME(key_parts) && SAME_BY(conditions_equal, conditions) && SAME_BY(shapes_equal, pair) &&
                SAME(build) && SAME(partitions);
    for (int i = 0; same && i < 2; i++)
        same = SAME_BY(shapes_equal, matched[i]) && SAME_BY(shapes_equal, unmatched[i]) && SAME(unique[i]) &&
               SAME(unmatched_field[i]);
    return same;
}

static inline bool jobs_equal(const job *a, const job *b)
{
    bool same = memcmp(&a->keys, &b->keys, sizeof a->keys) == 0 && SAME(table_count) && SAME(join_count) &&
                SAME_BY(dialects_equal, output.format.dialect) && SAME(output.format.columns) &&
                SAME(output.format.crlf) && SAME(output.format.quote_empty_row) && SAME(output.ordered) &&
                SAME(output.packing) && SAME_TEXT(output.header) && SAME(keep_rejects) && SAME(sample_keys) &&
                SAME(seed) && SAME(row_limit_bytes) && SAME(frame_bytes) && SAME(window_bytes) &&
                SAME_TEXT(parts_folder) && SAME(fetches_objects) && SAME(output.format.kind) &&
                SAME(output.format.described_count);
    same = same && SAME(diff.is_on) && SAME_ARRAY(diff.runs, diff.run_count) && SAME(diff.column_count) &&
           SAME(diff.changed_output);
    for (size_t i = 0; same && i < a->diff.column_count; i++)
        same = SAME_TEXT(diff.columns[i].name) && SAME(diff.columns[i].form) &&
               SAME(diff.columns[i].ignores_case);
    for (size_t i = 0; same && i < a->output.format.described_count; i++)
        same = SAME_BY(columns_equal, output.format.described[i]);
    for (size_t i = 0; same && i < a->table_count; i++)
        same = SAME_BY(tables_equal, tables[i]);
    for (size_t i = 0; same && i < a->join_count; i++)
        same = SAME_BY(joins_equal, joins[i]);
    return same;
}

static inline bool heavy_keys_equal(const heavy_key *a, const heavy_key *b)
{
    return SAME_TEXT(key) && SAME(rows[SIDE_LEFT]) && SAME(rows[SIDE_RIGHT]) && SAME(build);
}

static inline bool join_tallies_equal(const join_tally *a, const join_tally *b)
{
    bool same = memcmp(a, b, offsetof(join_tally, heaviest)) == 0 && SAME_BY(heavy_keys_equal, heaviest) &&
                SAME_BY(samples_equal, matched_keys) && SAME_TEXT(most_repeated) && SAME(most_repeats) &&
                SAME_BY(samples_equal, right_repeats);
    for (int i = 0; same && i < 2; i++)
        same = SAME_BY(samples_equal, unmatched_keys[i]);
    return same;
}

static inline bool tallies_equal(const tally *a, const tally *b)
{
    bool same = SAME_ARRAY(tables, table_count) && SAME(join_count) && SAME(sort_spilled_bytes) &&
                SAME(sort_splits) && SAME_ARRAY(changes, change_count);
    for (size_t i = 0; same && i < a->join_count; i++)
        same = SAME_BY(join_tallies_equal, joins[i]);
    return same;
}

static inline bool files_equal(const input_file *a, const input_file *b)
{
    bool same = SAME_TEXT(stored.name) && SAME(most_fields) && SAME_ARRAY(order, order_count) &&
                SAME_TEXT(stored.path) && SAME(stored.size) && SAME(stored.modified_ns) &&
                SAME(stored.fingerprint) && SAME_TEXT(stored.version) && SAME(text.header.hash) &&
                SAME(text.header.name_start) && SAME(text.header.name_size) && SAME(text.header.fields) &&
                SAME(text.usual_ending) && SAME(constant_count);
    for (size_t i = 0; same && i < a->constant_count; i++)
        same = SAME(constants[i].column) && SAME_TEXT(constants[i].value);
    return same;
}

static inline bool divisions_equal(const division *a, const division *b)
{
    return SAME_ARRAY(shares, share_count) && SAME_TEXT(finished);
}

static inline bool starts_equal(const start_message *a, const start_message *b)
{
    bool same = SAME_BY(jobs_equal, plan) && SAME(member_count) && SAME(member) &&
                SAME_BY(divisions_equal, terms) && SAME(first_phase);
    for (size_t i = 0; same && i < a->member_count; i++)
        same = strcmp(a->members[i].host, b->members[i].host) == 0 && SAME(members[i].port);
    return same;
}

static inline bool tasks_equal(const task_message *a, const task_message *b)
{
    bool same = SAME(unit) && SAME(muted) && SAME(section_count);
    for (size_t i = 0; same && i < a->section_count; i++)
        same = SAME_BY(files_equal, sections[i].file) && SAME(sections[i].position) &&
               SAME(sections[i].first_line) && SAME(sections[i].is_packed) && SAME(sections[i].size) &&
               SAME(sections[i].rows) &&
               span_equal(bytes_span(&a->sections[i].layout), bytes_span(&b->sections[i].layout));
    return same;
}

static inline bool reaches_equal(const reach_message *a, const reach_message *b)
{
    bool same = SAME(table) && SAME(can_read) && SAME(file_count);
    for (size_t i = 0; same && i < a->file_count; i++)
        same = files_equal(&(input_file){.stored = a->files[i]}, &(input_file){.stored = b->files[i]});
    return same;
}

static inline bool surveys_equal(const survey *a, const survey *b)
{
    return SAME(id) && SAME(start) && SAME(end) && SAME(lines) && SAME(is_exact);
}

static inline bool bodies_from_master_equal(const message *a, const message *b)
{
    switch (a->kind) {
    case MESSAGE_HELLO:
        return SAME(timeout_ms);
    case MESSAGE_RESERVE:
        return SAME(bytes);
    case MESSAGE_START:
        return SAME_BY(starts_equal, start);
    case MESSAGE_BEGIN:
        return SAME(begin.phase) && SAME_ARRAY(begin.sizes, begin.size_count) &&
               SAME_TEXT(begin.replicated) && SAME_BY(samples_equal, begin.keys) && SAME(begin.ranges) &&
               SAME_BY(divisions_equal, begin.terms) && SAME_TEXT(begin.poll) && SAME(begin.filter_words);
    case MESSAGE_REACH:
        return SAME_BY(reaches_equal, reach);
    case MESSAGE_SURVEY:
        return SAME_BY(files_equal, survey.file) && SAME_BY(surveys_equal, survey.range);
    case MESSAGE_CHUNK:
    case MESSAGE_PARTITION:
        return SAME_BY(tasks_equal, task);
    case MESSAGE_TICKET:
        return SAME(ticket.unit) && SAME(ticket.upload) && SAME(ticket.first_part) && SAME_TEXT(ticket.urls);
    default:
        return a->kind != MESSAGE_GOODBYE || SAME(status);
    }
}

static inline bool bodies_from_workers_equal(const message *a, const message *b)
{
    switch (a->kind) {
    case MESSAGE_WELCOME:
        return memcmp(&a->worker, &b->worker, sizeof a->worker) == 0;
    case MESSAGE_GRANT:
    case MESSAGE_CREDIT:
        return SAME(bytes);
    case MESSAGE_REACHED:
        return SAME_BY(reaches_equal, reach);
    case MESSAGE_SURVEYED:
        return SAME_BY(surveys_equal, survey.range);
    case MESSAGE_OUTPUT:
        return SAME(output.unit) && SAME(output.which);
    case MESSAGE_DONE:
        return SAME(done.unit) && SAME(done.rows_mapped) && SAME(done.rows_out) &&
               SAME(done.receipt.sent_bytes) && SAME_TEXT(done.receipt.part_name) &&
               SAME_BY(tallies_equal, done.counts) && SAME(done.receipt.part_bytes);
    case MESSAGE_FAILED:
        return SAME(failed.unit) && SAME(failed.status) && SAME_TEXT(failed.text);
    case MESSAGE_ENDED:
        return SAME_ARRAY(ended.sizes, ended.size_count) && SAME_BY(samples_equal, ended.keys) &&
               SAME_BY(tallies_equal, ended.counts) && SAME_TEXT(ended.met);
    case MESSAGE_HEAVY:
        return SAME(heavy.join) && SAME_BY(heavy_keys_equal, heavy.key);
    case MESSAGE_HEARTBEAT:
        return memcmp(&a->spent, &b->spent, sizeof a->spent) == 0;
    case MESSAGE_PEER_LOST:
        return SAME(lost_member);
    case MESSAGE_TICKET_WANTED:
        return SAME(ticket.unit) && SAME(ticket.upload) && SAME(ticket.first_part);
    default:
        return !message_is_between_workers(a->kind) ||
               (SAME(peer.phase) && SAME(peer.sender) && SAME(peer.receiver) && SAME(peer.join) &&
                SAME(peer.which) && SAME(peer.partition) && SAME(peer.offset));
    }
}

static inline bool messages_equal(const message *a, const message *b)
{
    return SAME(version) && SAME(kind) && SAME(job_id) && SAME(sequence) && SAME(epoch) &&
           (a->kind <= MESSAGE_GOODBYE ? bodies_from_master_equal : bodies_from_workers_equal)(a, b);
}
