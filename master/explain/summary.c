#include "master/explain/summary.h"

#include "master/explain/growth.h"
#include "master/explain/names.h"

enum {
    LEAST_COLUMNS = 40, /* a narrower terminal wraps the lines */
    LEAST_NAME_COLUMNS = 8,
    LEAST_BAR_CELLS = 6,
    MOST_BAR_CELLS = 20,
    PERCENT_COLUMNS = 6,
    MOST_LISTED_COLUMNS = 40,
};

/* The columns that every line with a bar shares: name, rows, bar, percentage. */
typedef struct {
    const explainer *labels;
    const outcome *result;
    style look;
    size_t name_columns, count_columns, bar_cells;
    bytes *text;
} page;

static uint64_t side_rows(const page *out, size_t join, side which)
{
    const tally *counts = &out->result->counts;
    if (which == SIDE_LEFT && join)
        return counts->joins[join - 1].rows_out;
    return counts->tables[join + (which == SIDE_RIGHT)].rows;
}

static bool lists_workers(const outcome *result)
{
    return result->worker_count > 1;
}

static void widen(page *out, const char *name, uint64_t rows)
{
    out->name_columns = size_max(out->name_columns, text_columns(name));
    out->count_columns = size_max(out->count_columns, strlen(figure_count(rows).text));
}

static void lay_out(page *out)
{
    for (size_t j = 0; j < out->labels->plan->join_count; j++)
        for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++)
            widen(out, names_side(out->labels, j, which).text, side_rows(out, j, which));
    const diff_plan *diff = &out->labels->plan->diff;
    for (size_t i = 0, listed = 0; i < diff->column_count && listed < MOST_LISTED_COLUMNS; i++)
        if (tally_changes(&out->result->counts, i) && ++listed)
            widen(out, show(bytes_span(&diff->columns[i].name)).text, 0);
    for (size_t w = 0; lists_workers(out->result) && w < out->result->worker_count; w++)
        widen(out, show_path(out->result->workers[w].address).text, out->result->workers[w].rows_mapped);
    size_t fixed = strlen("  "
                          "  "
                          " rows  "
                          " "
                          " matched") +
                   out->count_columns + PERCENT_COLUMNS;
    size_t room = size_max(out->look.columns, fixed + LEAST_NAME_COLUMNS + LEAST_BAR_CELLS) - fixed;
    out->name_columns =
        size_min(out->name_columns, room - size_max(LEAST_BAR_CELLS, size_min(room / 3, MOST_BAR_CELLS)));
    out->bar_cells = size_min(room - out->name_columns, MOST_BAR_CELLS);
}

static void write_rows(const page *out, const char *name, uint64_t rows)
{
    bytes fitted = {0};
    text_append_tail(name, out->name_columns, &fitted);
    size_t padding = out->name_columns - text_columns((const char *)fitted.data);
    bytes_printf(out->text, "  %s  %*s row%s", (const char *)fitted.data, (int)(padding + out->count_columns),
                 figure_count(rows).text, plural(rows));
    bytes_free(&fitted);
}

static void write_share(const page *out, uint64_t rows, uint64_t part, uint64_t whole, const char *of_what)
{
    bytes_append(out->text, span_of(rows == 1 ? "   " : "  "));
    style_bar(&out->look, part, whole, out->bar_cells, out->text);
    bytes_printf(out->text, " %*s %s", PERCENT_COLUMNS, figure_percent(part, whole).text, of_what);
}

static void write_unmatched(const page *out, size_t join, side which)
{
    const join_tally *counts = &out->result->counts.joins[join];
    bytes line = {0};
    bytes_printf(&line, "    %s unmatched", figure_count(counts->unmatched[which]).text);
    if (counts->null_keys[which])
        bytes_printf(&line, " (%s null)", figure_count(counts->null_keys[which]).text);
    size_t used = line.size + strlen(": ");
    if (counts->unmatched_keys[which].count && used + 2 * (size_t)LEAST_NAME_COLUMNS <= out->look.columns) {
        bytes_append(&line, span_of(": "));
        names_sample(out->labels, join, &counts->unmatched_keys[which], out->look.columns - used, &line);
    }
    bytes_printf(out->text, "%s\n", (const char *)line.data);
    bytes_free(&line);
}

/* Why left rows that had the key went without a partner. */
static void write_reasons(const page *out, size_t join)
{
    static const char *const directions[] = {[OP_LESS] = "later ",
                                             [OP_LESS_OR_EQUAL] = "later ",
                                             [OP_GREATER] = "earlier ",
                                             [OP_GREATER_OR_EQUAL] = "earlier ",
                                             [OP_NEAR] = ""};
    const join_tally *counts = &out->result->counts.joins[join];
    const conditions *asked = &out->labels->plan->joins[join].conditions;
    if (asked->count == 1 && counts->no_partner)
        bytes_printf(out->text, "      %s had no %spartner\n", figure_count(counts->no_partner).text,
                     directions[asked->comparisons[0].op]);
    if (counts->outside_within)
        bytes_printf(out->text, "      %s outside --within\n", figure_count(counts->outside_within).text);
}

static void write_side(const page *out, size_t join, side which)
{
    const join_tally *counts = &out->result->counts.joins[join];
    uint64_t rows = side_rows(out, join, which), compared = counts->matched[which] + counts->unmatched[which];
    bool has_matches = !join_is_cross(&out->labels->plan->joins[join]) && compared;
    write_rows(out, names_side(out->labels, join, which).text, rows);
    if (has_matches)
        write_share(out, rows, counts->matched[which], compared, "matched");
    bytes_append(out->text, span_of("\n"));
    uint64_t filtered =
        which == SIDE_LEFT && join ? 0 : out->result->counts.tables[join + (which == SIDE_RIGHT)].filtered;
    if (filtered)
        bytes_printf(out->text, "    %s more left out by --where\n", figure_count(filtered).text);
    if (has_matches && counts->unmatched[which])
        write_unmatched(out, join, which);
    if (which == SIDE_LEFT)
        write_reasons(out, join);
}

static void write_heading(const page *out, bytes *heading)
{
    style_paint(&out->look, COLOR_BOLD, (const char *)heading->data, out->text);
    bytes_append(out->text, span_of("\n"));
    bytes_free(heading);
}

static void write_growth(const page *out, size_t join)
{
    const job *plan = out->labels->plan;
    const char *key_name = out->labels->key_names[join];
    if (!growth_is_seen(plan, out->result, join) ||
        (!plan->joins[join].key_parts && !(key_name && *key_name)))
        return;
    uint64_t more = out->result->counts.joins[join].rows_out - side_rows(out, join, SIDE_LEFT);
    bytes_printf(out->text, "  %s more row%s than the left had\n", figure_count(more).text, plural(more));
    repeated_key most = growth_most_repeated(plan, out->result, join);
    if (most.key.data) {
        bytes end = {0};
        bytes_printf(&end, "' is in %s%s right rows\n", most.how_sure, figure_count(most.rows).text);
        bytes_append(out->text, span_of("    '"));
        text_append_head(names_key(out->labels, join, most.key).text,
                         size_max(out->look.columns, end.size + LEAST_NAME_COLUMNS) - end.size -
                             strlen("    "),
                         out->text);
        bytes_append(out->text, bytes_span(&end));
        bytes_free(&end);
    }
    /* Only an inner or a left join can pick. */
    if (!plan->joins[join].unmatched[SIDE_RIGHT].field_count)
        bytes_append(out->text, span_of("    --pick first or last keeps one match\n"));
}

static void write_changes(const page *out)
{
    const diff_plan *diff = &out->labels->plan->diff;
    diff_counts rows = tally_diff(&out->result->counts);
    bytes heading = {0};
    bytes_printf(&heading, "%s added, %s removed, %s changed, %s the same", figure_count(rows.added).text,
                 figure_count(rows.removed).text, figure_count(rows.changed).text,
                 figure_count(rows.same).text);
    write_heading(out, &heading);
    size_t differing = 0;
    for (size_t i = 0; i < diff->column_count; i++) {
        uint64_t changes = tally_changes(&out->result->counts, i);
        if (!changes || differing++ >= MOST_LISTED_COLUMNS)
            continue;
        write_rows(out, show(bytes_span(&diff->columns[i].name)).text, changes);
        write_share(out, changes, changes, rows.changed + rows.same, "changed");
        bytes_append(out->text, span_of("\n"));
    }
    if (differing > MOST_LISTED_COLUMNS)
        bytes_printf(out->text, "  and %zu more, which --report lists\n", differing - MOST_LISTED_COLUMNS);
}

static void write_join(const page *out, size_t join)
{
    const job *plan = out->labels->plan;
    const char *key_name = out->labels->key_names[join];
    bytes heading = bytes_copy(span_of(plan->diff.is_on ? "Diff" : "Join"));
    if (plan->join_count > 1)
        bytes_printf(&heading, " %zu", join + 1);
    if (join_is_cross(&plan->joins[join])) {
        bytes_append(&heading, span_of(" of every row with every row"));
    } else if (key_name) {
        bytes_append(&heading, span_of(" on "));
        text_append_head(show_path(key_name).text, out->look.columns - heading.size, &heading);
    }
    write_heading(out, &heading);
    write_side(out, join, SIDE_LEFT);
    write_side(out, join, SIDE_RIGHT);
    if (plan->diff.is_on)
        write_changes(out);
    else
        write_growth(out, join);
}

static void write_workers(const page *out)
{
    const outcome *result = out->result;
    uint64_t all = 0;
    for (size_t w = 0; w < result->worker_count; w++)
        all += result->workers[w].rows_mapped;
    bytes heading = bytes_copy(span_of("Workers"));
    write_heading(out, &heading);
    for (const worker_outcome *one = result->workers; one < result->workers + result->worker_count; one++) {
        write_rows(out, show_path(one->address).text, one->rows_mapped);
        if (one->lost)
            style_paint(&out->look, COLOR_RED, one->rows_mapped == 1 ? "   lost" : "  lost", out->text);
        else
            write_share(out, one->rows_mapped, one->rows_mapped, all, "read");
        bytes_append(out->text, span_of("\n"));
    }
}

static void write_route(const page *out)
{
    const outcome *result = out->result;
    bool by_master = false, by_workers = false;
    for (size_t t = 0; t < result->counts.table_count; t++) {
        by_master |= result->master_read[t];
        by_workers |= result->workers_read[t];
    }
    bytes_printf(out->text, "  input %s\n  output %s\n",
                 !by_workers ? "sent through the master"
                 : by_master ? "partly read by the workers"
                             : "read by the workers",
                 result->workers_wrote ? "written by the workers" : "sent through the master");
}

static void write_totals(const page *out)
{
    const outcome *result = out->result;
    table_tally all = tally_all_tables(&result->counts);
    uint64_t spilled_bytes = result->counts.sort_spilled_bytes;
    for (size_t j = 0; j < result->counts.join_count; j++)
        spilled_bytes += result->counts.joins[j].spilled_bytes;
    bytes heading = {0};
    bytes_printf(&heading, "Wrote %s row%s in %s", figure_count(result->rows_out).text,
                 plural(result->rows_out), figure_seconds(result->seconds).text);
    write_heading(out, &heading);
    if (result->has_workers)
        write_route(out);
    if (all.skipped)
        bytes_printf(out->text, "  %s row%s skipped\n", figure_count(all.skipped).text, plural(all.skipped));
    if (all.rejected)
        bytes_printf(out->text, "  %s row%s rejected\n", figure_count(all.rejected).text,
                     plural(all.rejected));
    if (spilled_bytes)
        bytes_printf(out->text, "  %s spilled to disk\n", figure_bytes((double)spilled_bytes).text);
}

void summary_write(const explainer *labels, const outcome *result, const style *look, bytes *to)
{
    page out = {.labels = labels, .result = result, .look = *look, .text = to};
    out.look.columns = size_max(look->columns, LEAST_COLUMNS);
    lay_out(&out);
    for (size_t j = 0; j < labels->plan->join_count; j++)
        write_join(&out, j);
    if (lists_workers(result))
        write_workers(&out);
    write_totals(&out);
}
