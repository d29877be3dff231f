#include "worker/join/differ.h"

#include "common/key/unicode.h"
#include "format/value/key_values.h"
#include "format/value/render.h"

#include <stdlib.h>

/* The most names that are made at a time, since every row may name every column. */
#define WRITTEN_BYTES (64 * KIB)

ALWAYS_INLINE bool bytes_differ(span a, span b)
{
    typedef uint8_t lanes __attribute__((vector_size(32)));
    const lanes places = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                          16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    if (a.size != b.size)
        return true;
    lanes found = {0};
    for (size_t at = 0; at < a.size; at += sizeof(lanes)) {
        lanes x, y;
        memcpy(&x, a.data + at, sizeof x);
        memcpy(&y, b.data + at, sizeof y);
        found |= (x ^ y) & (lanes)(places < (uint8_t)size_min(a.size - at, sizeof(lanes)));
    }
    uint64_t words[sizeof(lanes) / sizeof(uint64_t)];
    memcpy(words, &found, sizeof words);
    return words[0] | words[1] | words[2] | words[3];
}

ALWAYS_INLINE span run_text(const diff_run *run, const pairing *rows, side which, size_t row)
{
    return group_field(rows->sides[which].records, run->fields[which])[rows->sides[which].picks[row]];
}

/* Equal bytes are equal values under any rules, which settles nearly every row of most diffs. */
ROW_LOOP static void find_suspects(const diff_plan *diff, const pairing *rows, bool *restrict is_suspect)
{
    for (size_t i = 0; i < diff->run_count; i++)
        for (size_t row = 0; row < rows->count; row++)
            is_suspect[row] |= bytes_differ(run_text(&diff->runs[i], rows, SIDE_LEFT, row),
                                            run_text(&diff->runs[i], rows, SIDE_RIGHT, row));
}

static uint8_t *take_room(arena *made, size_t size)
{
    uint8_t *room = arena_room(made, size);
    made->next += size;
    return room;
}

static const column_type text_type = {.kind = TYPE_TEXT};

/* As keys would be, but that \N is a value of its own. */
static bool values_differ(differ *self, const key_rules *rules, key_form form, span values[2])
{
    static const null_spellings no_nulls;
    span parts[2];
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++) {
        parts[which] = values[which] = rules->trim ? unicode_trim(values[which]) : values[which];
        if (form != KEY_AS_TEXT)
            key_values_make(form, rules, &no_nulls, &(value_rules){0}, &text_type, &parts[which], 1,
                            &self->scratch);
        else if (key_rules_rewrite(rules))
            parts[which] = key_part(rules, &no_nulls, values[which],
                                    take_room(&self->scratch, key_part_bound(values[which].size)));
    }
    /* A null that has a type is spelled \N as well as not at all. */
    const span *compared = parts[SIDE_LEFT].size || form != KEY_AS_TEXT ? parts : values;
    return !span_equal(compared[SIDE_LEFT], compared[SIDE_RIGHT]);
}

static bool fields_differ(differ *self, const job *plan, size_t column, const span raw[2])
{
    const dialect format = diff_dialect(&plan->output.format);
    span values[2];
    if (!bytes_differ(raw[SIDE_LEFT], raw[SIDE_RIGHT]))
        return false;
    /* Only delimited text may spell a null and an empty string alike. */
    if (format_is_typed(plan->tables[0].format.kind) && format_is_typed(plan->tables[1].format.kind) &&
        !(raw[SIDE_LEFT].size && raw[SIDE_RIGHT].size))
        return true;
    arena_clear(&self->scratch);
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++)
        values[which] = field_read(&format, raw[which], take_room(&self->scratch, raw[which].size)).value;
    key_rules rules = plan->keys;
    rules.ignore_case |= plan->diff.columns[column].ignores_case;
    return values_differ(self, &rules, plan->diff.columns[column].form, values);
}

/* Counts the columns of one run that differ, and adds their names. Returns how many they are. */
static size_t compare_run(differ *self, stage_context *context, const span texts[2], size_t first,
                          size_t count)
{
    const job *plan = context->plan;
    const dialect format = diff_dialect(&plan->output.format);
    uint32_t fields[2];
    size_t differing = 0;
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++)
        fields[which] = row_scan(&format, texts[which], 0, false, self->ends[which], count).fields;
    for (size_t i = 0; i < count; i++) {
        span raw[2];
        for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++)
            raw[which] = i < fields[which] ? row_field(texts[which].data, 0, self->ends[which], i)
                                           : (span){texts[which].data, 0};
        if (!fields_differ(self, plan, first + i, raw))
            continue;
        differing++;
        context->counts.changes[first + i]++;
        bytes_append(&self->names, span_of(";"));
        bytes_append(&self->names, bytes_span(&plan->diff.columns[first + i].name));
    }
    return differing;
}

static bool compare_row(differ *self, stage_context *context, const pairing *rows, size_t row)
{
    const diff_plan *diff = &context->plan->diff;
    size_t differing = self->names.size = 0;
    for (size_t i = 0, first = 0; i < diff->run_count; first += diff->runs[i++].count) {
        span texts[2] = {run_text(&diff->runs[i], rows, SIDE_LEFT, row),
                         run_text(&diff->runs[i], rows, SIDE_RIGHT, row)};
        if (bytes_differ(texts[SIDE_LEFT], texts[SIDE_RIGHT]))
            differing += compare_run(self, context, texts, first, diff->runs[i].count);
    }
    return differing;
}

/* Returns the size of what it wrote. */
static size_t write_names(differ *self, const job *plan)
{
    if (!plan->diff.changed_output)
        return 0;
    span names = span_from(bytes_span(&self->names), 1);
    arena_clear(&self->scratch);
    render_values(&plan->output.format, plan->diff.changed_output - 1, &text_type, &names, 1, &self->scratch);
    bytes_append(&self->written, names);
    return names.size;
}

static void prepare(differ *self, stage_context *context)
{
    size_t columns = context->plan->diff.column_count;
    tally_reserve_changes(&context->counts, columns);
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++)
        if (!self->ends[which])
            self->ends[which] = allocate(columns, sizeof(uint32_t));
    self->scratch.permit = &context->permit;
    self->written.size = 0;
    bytes_reserve(&self->written, 0);
}

size_t differ_find(differ *self, stage_context *context, const pairing *rows, pairing *changed)
{
    bool is_suspect[GROUP_ROWS + 1] = {0};
    size_t row = 0, count = 0;
    prepare(self, context);
    find_suspects(&context->plan->diff, rows, is_suspect);
    is_suspect[rows->count] = true;
    for (; self->written.size < WRITTEN_BYTES; row++) {
        row = (size_t)((const bool *)rawmemchr(is_suspect + row, true) - is_suspect);
        if (row == rows->count)
            break;
        if (!compare_row(self, context, rows, row))
            continue;
        for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++)
            self->picks[which][count] = rows->sides[which].picks[row];
        self->changed[count++].size = write_names(self, context->plan);
    }
    arena_clear(&self->scratch);
    for (size_t i = 0, at = 0; i < count; at += self->changed[i++].size)
        self->changed[i].data = self->written.data + at;
    *changed = (pairing){.count = count, .changed = self->changed};
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++)
        changed->sides[which] = (selection){rows->sides[which].records, self->picks[which], count};
    return row;
}

void differ_free(differ *self)
{
    bytes_free(&self->written);
    bytes_free(&self->names);
    arena_free(&self->scratch);
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++) {
        free(self->ends[which]);
        self->ends[which] = NULL;
    }
}
