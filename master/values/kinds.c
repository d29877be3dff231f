#include "master/values/kinds.h"

#include "master/values/sampled_rows.h"

#include <stdlib.h>

#define SPREAD_BYTES (512 * KIB)
enum { MOST_ORDINALS = 32 * MAX_VALUE_RANGES };

#define TIME_KINDS (DATED_KINDS | 1U << KIND_TIME_OF_DAY)

/* A compared column, and its first value that can be read. */
typedef struct {
    size_t table;
    slot_plan *slot;
    value_kind kind;
    shown first;
} compared_column;

static void find_first_value(const job *plan, table *const *tables, compared_column *column)
{
    const table_plan *input = &plan->tables[column->table];
    column->kind = input->values.as_text ? KIND_TEXT : KIND_NONE;
    sampled_rows rows;
    sampled_rows_open_column(&rows, plan, column->table, tables[column->table], column->slot->column,
                             FIRST_ROWS);
    span values[GROUP_ROWS];
    for (size_t count; !column->kind && (count = sampled_rows_values(&rows, column->slot->column, values));) {
        for (size_t i = 0; !column->kind && i < count; i++) {
            if (!values[i].size)
                continue;
            column->kind = compared_kind(&input->values, values[i]);
            column->first = show(values[i]);
        }
    }
    sampled_rows_close(&rows);
}

static char *describe(table *const *tables, const compared_column *column)
{
    const table *input = tables[column->table];
    return string_printf("'%s' of %s starts with %s, '%s'",
                         show(bytes_span(&input->names[column->slot->column])).text,
                         show_path(input->name).text, compared_kind_name(column->kind), column->first.text);
}

static bool fail_to_meet(table *const *tables, const compared_column *a, const compared_column *b,
                         failure *why)
{
    char *one = describe(tables, a), *other = describe(tables, b);
    const compared_column *local = a->kind == KIND_LOCAL_TIME ? a : b,
                          *number = a->kind == KIND_NUMBER ? a : b;
    uint32_t kinds = 1U << a->kind | 1U << b->kind;
    bytes advice = bytes_copy(span_of(""));
    if (kinds == DATED_KINDS)
        bytes_printf(&advice, ". Say where those times are with --for %zu --time-zone UTC or +HH:MM",
                     local->table + 1);
    else if (number->kind == KIND_NUMBER && kinds & DATED_KINDS)
        bytes_printf(
            &advice,
            ". If the numbers are times, --for %zu --time-format reads them, as %%Y%%m%%d, or %%s for "
            "seconds since 1970",
            number->table + 1);
    fail(why, STATUS_INPUT, "cannot compare two kinds of value: %s, and %s%s", one, other,
         (const char *)advice.data);
    bytes_free(&advice);
    free(one);
    free(other);
    return false;
}

/* Those that --within can measure, if the join has it. */
static uint32_t measured_kinds(const join_plan *join, const distance *within)
{
    if (!join->conditions.within.size)
        return TIME_KINDS | COUNTED_KINDS;
    bool is_zero = ordinal_head_of(bytes_span(&within->ordinal)) == (ordinal_head)ORDINAL_ZERO << 64;
    return within->has_unit ? TIME_KINDS : COUNTED_KINDS | (is_zero ? TIME_KINDS : 0);
}

static bool fail_to_measure(table *const *tables, const compared_column *column, const distance *within,
                            failure *why)
{
    char *described = describe(tables, column);
    fail(why, STATUS_USAGE, "--within %s: %s",
         within->has_unit ? "has a unit, which is for times" : "needs a unit of ms, s, m, h or d", described);
    free(described);
    return false;
}

static bool settle_columns(table *const *tables, compared_column *columns, size_t count, uint32_t measured,
                           const distance *within, failure *why)
{
    const compared_column *known = NULL;
    for (const compared_column *column = columns; column < columns + count; column++) {
        if (column->kind && known && !compared_kinds_meet(known->kind, column->kind))
            return fail_to_meet(tables, known, column, why);
        known = column->kind ? column : known;
    }
    if (known && known->kind != KIND_TEXT && !(measured >> known->kind & 1))
        return fail_to_measure(tables, known, within, why);
    uint32_t meeting = !known                             ? measured
                       : COUNTED_KINDS >> known->kind & 1 ? COUNTED_KINDS
                                                          : 1U << known->kind;
    for (compared_column *column = columns; column < columns + count; column++)
        column->slot->kinds = column->kind ? 1U << column->kind : meeting | 1U << KIND_NONE;
    return true;
}

bool kinds_settle(job *plan, table *const *tables, const distance *within, failure *why)
{
    bool ok = true;
    for (uint32_t place = 0; ok && place < plan->join_count * MAX_COMPARISONS; place++) {
        compared_column *columns = NULL;
        size_t count = 0;
        for (size_t t = 0; t < plan->table_count; t++) {
            for (size_t i = 0; i < plan->tables[t].slot_count; i++) {
                slot_plan *slot = &plan->tables[t].slots[i];
                if (slot->kind != SLOT_ORDINAL || slot->comparison != place)
                    continue;
                APPEND(columns, count) = (compared_column){t, .slot = slot};
                find_first_value(plan, tables, &columns[count - 1]);
            }
        }
        ok = !count ||
             settle_columns(tables, columns, count,
                            measured_kinds(&plan->joins[place / MAX_COMPARISONS], within), within, why);
        free(columns);
    }
    return ok;
}

bool kinds_check_late(const tally *counts, failure *why)
{
    for (size_t place = 0; place < counts->join_count * MAX_COMPARISONS; place++) {
        uint32_t seen = counts->joins[place / MAX_COMPARISONS].late_kinds[place % MAX_COMPARISONS] &
                        ((1U << KIND_COUNT) - 1);
        if (!(seen & (seen - 1)) || seen == COUNTED_KINDS)
            continue;
        value_kind lowest = (value_kind)__builtin_ctz(seen), highest = (value_kind)(31 - __builtin_clz(seen));
        return fail(why, STATUS_INPUT,
                    "cannot compare two kinds of value: the compared columns of join %zu hold %s and %s%s",
                    place / MAX_COMPARISONS + 1, compared_kind_name(lowest), compared_kind_name(highest),
                    lowest == KIND_LOCAL_TIME && highest == KIND_TIME
                        ? "; --time-zone gives the offset of times that have none"
                        : "");
    }
    return true;
}

sample kinds_sample_ordinals(const job *plan, table *const *tables, size_t index, uint32_t field)
{
    const table_plan *input = &plan->tables[index];
    const slot_plan *slot = &input->slots[field - 1];
    sample ordinals = {.max_count = MOST_ORDINALS, .max_bytes = SPREAD_BYTES / 4};
    sampled_rows rows;
    sampled_rows_open_column(&rows, plan, index, tables[index], slot->column, SPREAD_BYTES);
    span values[GROUP_ROWS];
    uint64_t gap = 0;
    value_kind kind = (value_kind)__builtin_ctz(slot->kinds);
    for (size_t count; (count = sampled_rows_values(&rows, slot->column, values));) {
        for (size_t i = 0; sample_is_due(&gap, &i, count); i++) {
            uint8_t ordinal[MAX_ORDINAL_BYTES];
            kind = kind || !values[i].size ? kind : compared_kind(&input->values, values[i]);
            uint8_t *end = values[i].size ? compared_read(&input->values, kind, values[i], ordinal) : NULL;
            gap = end ? sample_add(&ordinals, (span){ordinal, (size_t)(end - ordinal)}) : 0;
        }
    }
    sampled_rows_close(&rows);
    return ordinals;
}
