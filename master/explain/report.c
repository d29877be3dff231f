#include "master/explain/explain.h"

#include <jansson.h>
#include <stdlib.h>

enum { SECONDS_DIGITS = 6 };

static json_t *count(uint64_t value)
{
    return json_integer((json_int_t)(value < INT64_MAX ? value : INT64_MAX));
}

static json_t *describe_tables(const tally *counts)
{
    json_t *list = json_array();
    for (size_t t = 0; t < counts->table_count; t++)
        json_array_append_new(list, json_pack("{so}", "rows", count(counts->tables[t].rows)));
    return list;
}

static json_t *describe_joins(const job *plan, const outcome *result)
{
    json_t *list = json_array();
    for (size_t j = 0; j < result->counts.join_count; j++) {
        const join_tally *counts = &result->counts.joins[j];
        json_t *join = json_object();
        json_object_set_new(join, "plan",
                            json_string(result->joins[j].broadcast ? "broadcast" : "repartition"));
        json_object_set_new(join, "build", json_string(plan->joins[j].build == SIDE_LEFT ? "left" : "right"));
        json_object_set_new(join, "rows_out", count(counts->rows_out));
        json_object_set_new(join, "unmatched_left", count(counts->unmatched[SIDE_LEFT]));
        json_object_set_new(join, "unmatched_right", count(counts->unmatched[SIDE_RIGHT]));
        json_object_set_new(join, "spilled_bytes", count(counts->spilled_bytes));
        json_object_set_new(join, "hot_partitions", count(result->joins[j].hot_partitions));
        json_object_set_new(join, "splits", count(counts->splits));
        json_object_set_new(join, "blocks", count(counts->blocks));
        json_array_append_new(list, join);
    }
    return list;
}

static json_t *describe_workers(const outcome *result)
{
    json_t *list = json_array();
    for (size_t w = 0; w < result->worker_count; w++) {
        const worker_outcome *one = &result->workers[w];
        /* Jansson takes only UTF-8, which an address as it was typed need not be. */
        json_array_append_new(list, json_pack("{ss sb so so}", "address", show_path(one->address).text,
                                              "lost", one->lost, "rows_mapped", count(one->rows_mapped),
                                              "rows_out", count(one->rows_out)));
    }
    return list;
}

static void *allocate_or_exit(size_t size)
{
    return reallocate(NULL, size, 1);
}

bytes explain_report(const job *plan, const outcome *result)
{
    /* So no call below can fail and leave a key out. */
    json_set_alloc_funcs(allocate_or_exit, free);
    const tally *counts = &result->counts;
    table_tally all = tally_all_tables(counts);
    json_t *report = json_object();
    json_object_set_new(report, "rows_out", count(result->rows_out));
    json_object_set_new(report, "skipped", count(all.skipped));
    json_object_set_new(report, "rejected", count(all.rejected));
    json_object_set_new(report, "seconds", json_real(result->seconds));
    json_object_set_new(report, "epochs", count(result->epochs));
    json_object_set_new(report, "tables", describe_tables(counts));
    json_object_set_new(report, "joins", describe_joins(plan, result));
    json_object_set_new(report, "sort",
                        json_pack("{so so}", "spilled_bytes", count(counts->sort_spilled_bytes), "splits",
                                  count(counts->sort_splits)));
    json_object_set_new(report, "workers", describe_workers(result));
    json_object_set_new(report, "master",
                        json_pack("{so so}", "bytes_sent", count(result->bytes_sent), "bytes_received",
                                  count(result->bytes_received)));
    char *json = json_dumps(report, JSON_INDENT(2) | JSON_REAL_PRECISION(SECONDS_DIGITS));
    bytes text = {0};
    bytes_printf(&text, "%s\n", json);
    free(json);
    json_decref(report);
    return text;
}
