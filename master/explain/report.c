#include "master/explain/explain.h"

#include "master/explain/console.h"
#include "master/explain/names.h"

#include <jansson.h>
#include <stdlib.h>

enum { SECONDS_DIGITS = 6, SAMPLED_KEYS = 10 };

static json_t *count(uint64_t value)
{
    return json_integer((json_int_t)(value < INT64_MAX ? value : INT64_MAX));
}

/* As it is, if Jansson takes it, which is only as UTF-8. */
static json_t *text_of(span text)
{
    json_t *whole = json_stringn(text.size ? (const char *)text.data : "", text.size);
    if (whole)
        return whole;
    bytes escaped = {0};
    show_append(&escaped, text);
    whole = json_stringn((const char *)escaped.data, escaped.size);
    bytes_free(&escaped);
    return whole;
}

static json_t *describe_tables(const explainer *labels, const tally *counts)
{
    json_t *list = json_array();
    for (size_t t = 0; t < counts->table_count; t++) {
        bool is_tagged = labels->plan->tables && labels->plan->tables[t].format.kind == FORMAT_TAGGED;
        span name = is_tagged ? bytes_span(&labels->plan->tables[t].name) : span_of(labels->table_names[t]);
        json_array_append_new(list, json_pack("{so so so}", "name", text_of(name), "rows",
                                              count(counts->tables[t].rows), "filtered",
                                              count(counts->tables[t].filtered)));
    }
    return list;
}

static json_t *describe_keys(const job *plan, size_t join, const sample *keys)
{
    json_t *list = json_array();
    size_t parts = plan->joins[join].key_parts, listed = 0;
    for (span key, last; parts && listed < SAMPLED_KEYS && names_next_key(keys, listed ? &last : NULL, &key);
         last = key, listed++) {
        bytes text = {0};
        key_describe(&plan->keys, parts, key, &text);
        json_array_append_new(list, text_of(bytes_span(&text)));
        bytes_free(&text);
    }
    return list;
}

static json_t *describe_diff(const diff_plan *diff, const tally *counts)
{
    json_t *columns = json_object();
    for (size_t i = 0; i < diff->column_count; i++) {
        json_t *name = text_of(bytes_span(&diff->columns[i].name));
        bytes key = bytes_copy(span_of(json_string_value(name)));
        while (json_object_get(columns, (const char *)key.data))
            bytes_printf(&key, "_%zu", i + 1);
        json_object_set_new(columns, (const char *)key.data, count(tally_changes(counts, i)));
        bytes_free(&key);
        json_decref(name);
    }
    diff_counts rows = tally_diff(counts);
    return json_pack("{so so so so so}", "added", count(rows.added), "removed", count(rows.removed),
                     "changed", count(rows.changed), "same", count(rows.same), "columns", columns);
}

static json_t *describe_warnings(void)
{
    json_t *list = json_array();
    bytes kept = console_kept_warnings();
    for (size_t at = 0; at < kept.size;) {
        span text = span_of((const char *)kept.data + at);
        json_array_append_new(list, text_of(text));
        at += text.size + 1;
    }
    bytes_free(&kept);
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
        bool is_explained = plan->joins[j].conditions.count == 1;
        json_object_set_new(join, "no_partner", count(is_explained ? counts->no_partner : 0));
        json_object_set_new(join, "outside_within", count(counts->outside_within));
        json_object_set_new(join, "sample_left_keys",
                            describe_keys(plan, j, &counts->unmatched_keys[SIDE_LEFT]));
        json_object_set_new(join, "sample_right_keys",
                            describe_keys(plan, j, &counts->unmatched_keys[SIDE_RIGHT]));
        json_object_set_new(join, "spilled_bytes", count(counts->spilled_bytes));
        json_object_set_new(join, "hot_partitions", count(result->joins[j].hot_partitions));
        json_object_set_new(join, "filter_bytes", count(result->joins[j].filter_bytes));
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

bytes explain_report(const explainer *labels, const outcome *result)
{
    const job *plan = labels->plan;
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
    json_object_set_new(report, "tables", describe_tables(labels, counts));
    json_object_set_new(report, "joins", describe_joins(plan, result));
    if (plan->diff.is_on)
        json_object_set_new(report, "diff", describe_diff(&plan->diff, counts));
    json_object_set_new(report, "sort",
                        json_pack("{so so}", "spilled_bytes", count(counts->sort_spilled_bytes), "splits",
                                  count(counts->sort_splits)));
    json_object_set_new(report, "workers", describe_workers(result));
    json_object_set_new(report, "master",
                        json_pack("{so so}", "bytes_sent", count(result->bytes_sent), "bytes_received",
                                  count(result->bytes_received)));
    json_object_set_new(report, "warnings", describe_warnings());
    char *json = json_dumps(report, JSON_INDENT(2) | JSON_REAL_PRECISION(SECONDS_DIGITS));
    bytes text = {0};
    bytes_printf(&text, "%s\n", json);
    free(json);
    json_decref(report);
    return text;
}
