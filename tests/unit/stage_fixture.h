/* One stage alone, with no socket, thread or run: a planned job, a context, and sinks that write down what
 * they get. */
#pragma once

#include "master/cli/tables.h"
#include "master/plan/planner.h"
#include "tests/unit/command_line.h"
#include "worker/stage/context.h"
#include "worker/stage/sink.h"

static job plan;
static grant limits;
static atomic_bool cancelled;
static stage_context context;
static bytes results, side_lines;

/* Plans a join of a.csv, with the columns id and x, and b.csv, with id and y. */
static inline void begin_job(const char *arguments)
{
    static master_options options;
    static table_set inputs;
    plan_notes notes;
    put_file("a.csv", "id,x\n");
    put_file("b.csv", "id,y\n");
    char *line = string_printf("a.csv b.csv %s", arguments);
    assert_true(parse_master(line, &options, &context.why) &&
                tables_open(&inputs, &options, NULL, &context.why) &&
                planner_compile(&options.job, inputs.tables, &plan, &notes, &context.why));
    plan.joins[0].build = SIDE_RIGHT;
    plan.joins[0].partitions = 1;
    plan.row_limit_bytes = plan.frame_bytes = plan.window_bytes = 64 * KIB;
    limits = grant_divide(SMALLEST_GRANT_BYTES, 1, &plan);
    stage_context_init(&context, &plan, &limits, &cancelled, NULL);
    plan_notes_free(&notes);
    tables_close(&inputs);
    master_options_free(&options);
    free(line);
}

static inline void end_job(void)
{
    stage_context_free(&context);
    job_free(&plan);
    bytes_free(&results);
    bytes_free(&side_lines);
}

/* Records are written as "key|slot|slot;", and a null key as "-". */
static inline bool write_down_records(void *stage, group *records)
{
    (void)stage;
    for (size_t row = 0; row < records->count; row++) {
        for (size_t field = 0; field < records->width; field++) {
            bytes_append(&results,
                         !field && records->null[row] ? span_of("-") : group_field(records, field)[row]);
            bytes_append(&results, span_of(field + 1 < records->width ? "|" : ";"));
        }
    }
    return true;
}

static inline bool write_down_rows(void *stage, group *rows)
{
    (void)stage;
    for (size_t row = 0; row < rows->count; row++)
        bytes_append(&results, group_field(rows, FIELD_ROW)[row]);
    return true;
}

static inline bool write_down_lines(void *stage, stream which, selection records, size_t field)
{
    (void)stage;
    for (size_t i = 0; i < records.count; i++) {
        span line = group_field(records.records, field)[records.picks[i]];
        bytes_printf(&side_lines, "%d:%.*s;", which, (int)line.size, (const char *)line.data);
    }
    return true;
}

/* Gives a sink the records of "key|slot;key|slot;". An empty key is null. */
static inline bool give_records(record_sink to, size_t width, const char *text)
{
    bytes padded = bytes_copy(span_of(text));
    group records = {0};
    bool ok = true;
    for (const uint8_t *at = padded.data; ok && *at; ok = to.take(to.stage, &records)) {
        for (group_prepare(&records, width); *at && records.count < records.capacity; records.count++) {
            records.null[records.count] = *at == '|' || *at == ';';
            for (size_t field = 0; field < width; field++) {
                span *value = &group_field(&records, field)[records.count];
                *value = (span){at, strcspn((const char *)at, "|;")};
                at += value->size + 1;
            }
        }
    }
    group_free(&records);
    bytes_free(&padded);
    return ok;
}
