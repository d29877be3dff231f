/* One pass from the last join to the first. Each join is asked for a list of fields: the output row, or the
 * next join's left record. Whatever it copies to make them is added to its two records, and the left one is
 * then what the join before is asked for. So no record holds anything that is not used later. */
#include "master/plan/shapes.h"

#include "format/value/render.h"
#include "master/plan/typed/fill.h"

#include <search.h>
#include <stdlib.h>

/* Something that a mapper makes from a table's row. */
typedef struct {
    uint32_t table;
    slot_plan slot;
} value;

/* What a record holds after its key. */
typedef struct {
    value *values;
    size_t count;
    void *tree; /* of record_entry */
} record_layout;

typedef struct {
    value held;
    uint32_t field;
} record_entry;

typedef struct {
    const schema *layout;
    const output_plan *output;
    span fill;
    size_t join;
    record_layout records[2]; /* by side */
    bool present[2];          /* by side, in the shape being made */
    bool matched;             /* its records have a partner, whether or not that is present */
} shaper;

static const uint8_t zero_byte[1] = {0};
static const uint8_t no_position[POSITION_BYTES] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff};

static int compare_entries(const void *a, const void *b)
{
    const value *x = &((const record_entry *)a)->held, *y = &((const record_entry *)b)->held;
    uint32_t first[] = {x->table,      x->slot.kind,   x->slot.column,
                        x->slot.count, x->slot.output, x->slot.comparison};
    uint32_t second[] = {y->table,      y->slot.kind,   y->slot.column,
                         y->slot.count, y->slot.output, y->slot.comparison};
    return memcmp(first, second, sizeof first);
}

static uint32_t field_holding(record_layout *record, value wanted)
{
    record_entry *entry = allocate(1, sizeof *entry);
    *entry = (record_entry){wanted, (uint32_t)record->count + 1};
    record_entry **found = tsearch(entry, &record->tree, compare_entries);
    if (!found)
        out_of_memory();
    if (*found == entry)
        APPEND(record->values, record->count) = wanted;
    else
        free(entry);
    return (*found)->field;
}

static void record_free(record_layout *record)
{
    tdestroy(record->tree, free);
    free(record->values);
    *record = (record_layout){0};
}

static value column_value(slot_kind kind, column_ref from)
{
    return (value){from.table, {kind, from.column, .count = 1}};
}

static column_ref first_column(value held)
{
    return (column_ref){held.table, held.slot.column};
}

/* The same of another column. */
static value value_of(value wanted, column_ref column)
{
    wanted.table = column.table;
    wanted.slot.column = column.column;
    return wanted;
}

static side side_of(const shaper *state, value held)
{
    return held.table > state->join ? SIDE_RIGHT : SIDE_LEFT;
}

static uint32_t field_of(shaper *state, value wanted)
{
    const schema_join *join = &state->layout->joins[state->join];
    side from = side_of(state, wanted);
    bool is_whole_key = wanted.slot.kind == SLOT_KEY_PART && join->parts == 1 &&
                        column_ref_equal(join->keys[from][0], first_column(wanted));
    return is_whole_key ? 0 : field_holding(&state->records[from], wanted);
}

/* --merge with both sides there: the preferred value is made so that it is empty where it is null. */
static void locate_merged(shaper *state, const value sides[2], piece *copy)
{
    copy->from = state->layout->spec->output.preferred;
    value preferred = sides[copy->from];
    if (preferred.slot.kind == SLOT_TEXT)
        preferred.slot.kind = SLOT_TEXT_UNLESS_NULL;
    copy->field = field_of(state, preferred);
    copy->has_fallback = true;
    copy->fallback_from = side_other(copy->from);
    copy->fallback = field_of(state, sides[copy->fallback_from]);
}

/* A diff stores every row and writes few, so it does not hold a key's text beside a key that is the same. */
static bool takes_text_from_key(const shaper *state, value wanted)
{
    const schema_join *join = &state->layout->joins[state->join];
    return state->layout->diff_partners && !format_is_typed(state->output->format.kind) &&
           wanted.slot.kind == SLOT_TEXT && wanted.slot.count == 1 && join->parts == 1 &&
           column_ref_equal(join->keys[side_of(state, wanted)][0], first_column(wanted));
}

/* Finds the field of this join's records that holds a value. False if its side is missing. */
static bool locate(shaper *state, value wanted, piece *copy)
{
    const schema_join *join = &state->layout->joins[state->join];
    bool is_column = wanted.slot.kind != SLOT_POSITION;
    column_ref partner;
    if (is_column && state->present[SIDE_RIGHT] &&
        schema_find_merged(state->layout, state->join, first_column(wanted), &partner)) {
        if (state->present[SIDE_LEFT]) {
            locate_merged(state, (value[]){wanted, value_of(wanted, partner)}, copy);
            return true;
        }
        wanted = value_of(wanted, partner);
    }
    for (size_t part = 0; is_column && !state->present[SIDE_LEFT] && part < join->parts; part++)
        if (column_ref_equal(join->keys[SIDE_LEFT][part], first_column(wanted)))
            wanted = value_of(wanted, join->keys[SIDE_RIGHT][part]);
    if (!state->present[side_of(state, wanted)])
        return false;
    copy->from = side_of(state, wanted);
    if (takes_text_from_key(state, wanted)) {
        wanted.slot.kind = SLOT_TEXT_UNLESS_KEY;
        copy->has_fallback = true;
        copy->fallback_from = copy->from;
    }
    copy->field = field_of(state, wanted);
    return true;
}

/* The literal that ends the field so far. */
static bytes *last_literal(field_plan *field)
{
    if (!field->piece_count || field->pieces[field->piece_count - 1].kind != PIECE_LITERAL)
        APPEND(field->pieces, field->piece_count) = (piece){.kind = PIECE_LITERAL};
    return &field->pieces[field->piece_count - 1].literal;
}

static void add_literal(field_plan *field, span text)
{
    bytes_append(last_literal(field), text);
}

static void add_separator(const shaper *state, field_plan *field)
{
    add_literal(field, output_separator(&state->output->format));
}

static void add_constant(const shaper *state, field_plan *field, size_t output_column, span text)
{
    render_constant(&state->output->format, output_column, TYPE_TEXT, text, last_literal(field));
}

static void add_fill(const shaper *state, field_plan *field, size_t output_column)
{
    if (format_is_typed(state->output->format.kind))
        fill_render(state->layout, &state->output->format, output_column, last_literal(field));
    else
        add_literal(field, state->fill);
}

static void add_value(shaper *state, field_plan *field, value wanted)
{
    piece copy = {.kind = PIECE_COPY};
    if (locate(state, wanted, &copy)) {
        APPEND(field->pieces, field->piece_count) = copy;
    } else if (wanted.slot.kind == SLOT_TEXT) {
        for (uint32_t i = 0; i < wanted.slot.count; i++) {
            if (i)
                add_separator(state, field);
            add_fill(state, field, wanted.slot.output + i);
        }
    } else {
        add_literal(field, (span){no_position, wanted.slot.kind == SLOT_POSITION ? POSITION_BYTES : 0});
    }
}

static side present_side(const shaper *state)
{
    return state->present[SIDE_LEFT] ? SIDE_LEFT : SIDE_RIGHT;
}

static void make_next_key(shaper *state, field_plan *field)
{
    const schema_join *next = &state->layout->joins[state->join + 1];
    for (size_t part = 0; part < next->parts; part++) {
        if (part)
            add_literal(field, (span){zero_byte, 1});
        piece copy = {.kind = PIECE_KEY_PART, .from = present_side(state), .field = NULL_FIELD};
        locate(state, column_value(SLOT_KEY_PART, next->keys[SIDE_LEFT][part]), &copy);
        APPEND(field->pieces, field->piece_count) = copy;
    }
}

static void make_sort_key(shaper *state, field_plan *field)
{
    const job_spec *spec = state->layout->spec;
    if (spec->output.order == ORDER_KEY && state->layout->joins[state->join].parts) {
        APPEND(field->pieces, field->piece_count) =
            (piece){.kind = PIECE_KEY_PART, .from = present_side(state)};
        add_literal(field, (span){zero_byte, 1});
    }
    for (uint32_t i = 0; state->output->ordered && i < spec->table_count; i++)
        if (schema_keeps_table(state->layout, i))
            add_value(state, field, (value){i, {.kind = SLOT_POSITION}});
}

/* The output columns from `start` on that are neighbours in their table, and so are copied as one. */
static value output_run(const schema *layout, size_t start)
{
    value run = column_value(SLOT_TEXT, layout->columns[layout->output[start]].from);
    bool stands_alone = run.table == MADE_TABLE || schema_column_at(layout, first_column(run))->is_merged;
    for (; !stands_alone && start + run.slot.count < layout->output_count; run.slot.count++) {
        column_ref next = layout->columns[layout->output[start + run.slot.count]].from;
        if (!column_ref_equal(next, (column_ref){run.table, run.slot.column + run.slot.count}) ||
            schema_column_at(layout, next)->is_merged || schema_column_at(layout, next)->starts_run)
            break;
    }
    return run;
}

static void add_made_column(const shaper *state, field_plan *field, size_t output_column, uint32_t column)
{
    static const char *const indicators[] = {"left_only", "right_only", "both"};
    static const char *const differences[] = {"removed", "added", "changed"};
    size_t fate = state->matched ? 2 : present_side(state);
    if (column != MADE_CHANGED)
        add_constant(state, field, output_column,
                     span_of((column == MADE_DIFF ? differences : indicators)[fate]));
    else if (state->matched)
        APPEND(field->pieces, field->piece_count) = (piece){.kind = PIECE_CHANGED};
    else
        add_constant(state, field, output_column, NULL_VALUE);
}

static void make_row(shaper *state, field_plan *field)
{
    if (output_row_start(&state->output->format).size)
        add_literal(field, output_row_start(&state->output->format));
    for (size_t at = 0; at < state->layout->output_count;) {
        value run = output_run(state->layout, at);
        if (format_is_typed(state->output->format.kind))
            run.slot.output = (uint32_t)at;
        if (at)
            add_separator(state, field);
        if (run.table == MADE_TABLE)
            add_made_column(state, field, at, run.slot.column);
        else
            add_value(state, field, run);
        at += run.slot.count;
    }
    add_literal(field, output_line_end(&state->output->format));
}

/* `next` is the next join's left record, or NULL for the last join. */
static shape make_shape(shaper *state, const record_layout *next, bool has_left, bool has_right)
{
    state->present[SIDE_LEFT] = has_left;
    state->present[SIDE_RIGHT] = has_right;
    size_t count = next ? next->count + 1 : 2;
    shape result = {allocate(count, sizeof *result.fields), count};
    if (next) {
        make_next_key(state, &result.fields[0]);
        for (size_t i = 0; i < next->count; i++)
            add_value(state, &result.fields[i + 1], next->values[i]);
    } else {
        make_sort_key(state, &result.fields[0]);
        make_row(state, &result.fields[1]);
    }
    return result;
}

static void make_shapes(shaper *state, const record_layout *next, join_plan *join)
{
    const job_spec *spec = state->layout->spec;
    join_kind how = spec->joins[state->join].how;
    state->matched = true;
    if (join_makes_pairs(how))
        join->pair = make_shape(state, next, true, true);
    if (how == JOIN_SEMI)
        join->matched[SIDE_LEFT] = make_shape(state, next, true, false);
    state->matched = false;
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++) {
        if (join_keeps_unmatched(how, which))
            join->unmatched[which] = make_shape(state, next, which == SIDE_LEFT, which == SIDE_RIGHT);
        /* Only a join of two tables has these files, so a side is a table. */
        if (spec->unmatched[which]) {
            value row = {which, {SLOT_ROW, 0, .count = state->layout->tables[which].names.count}};
            join->unmatched_field[which] = field_holding(&state->records[which], row);
        }
    }
}

/* Where the output has a run too, the record holds it once. */
static void place_compared_runs(shaper *state, diff_plan *diff)
{
    slot_kind kind = diff_compares_output(&state->output->format) ? SLOT_TEXT : SLOT_FIELDS;
    for (diff_run *run = diff->runs; run && run < diff->runs + diff->run_count; run++)
        for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++) {
            value held = {which, {kind, run->columns[which], .count = run->count, 0}};
            run->fields[which] = field_holding(&state->records[which], held);
        }
}

static void place_conditions(shaper *state, conditions *asked)
{
    const job_spec *spec = state->layout->spec;
    const join_options *given = &spec->joins[state->join];
    const schema_join *join = &state->layout->joins[state->join];
    *asked = (conditions){.count = given->comparison_count, .pick = given->pick};
    bool shares_column = false;
    for (side which = SIDE_LEFT; asked->count == 2 && which <= SIDE_RIGHT; which++) {
        const column_ref *ends = join->keys[which] + join->parts;
        shares_column |= column_ref_equal(ends[0], ends[1]);
        asked->is_interval[which] = ends[0].table == ends[1].table && ends[0].column != ends[1].column;
    }
    for (size_t i = 0; i < asked->count; i++) {
        asked->comparisons[i].op = given->ops[i];
        for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++) {
            value ordinal = column_value(SLOT_ORDINAL, join->keys[which][join->parts + i]);
            /* With a column in common they are of one kind, and that column is read once. */
            ordinal.slot.comparison = (uint32_t)(state->join * MAX_COMPARISONS + (shares_column ? 0 : i));
            asked->comparisons[i].fields[which] = field_of(state, ordinal);
        }
    }
    if (asked->count == 1 && spec->within.ordinal.size)
        asked->within = bytes_copy(bytes_span(&spec->within.ordinal));
    if (asked->pick != PICK_ALL)
        asked->position_field = field_of(state, (value){(uint32_t)state->join + 1, {.kind = SLOT_POSITION}});
}

static void take_slots(record_layout *record, table_plan *input)
{
    for (size_t i = 0; i < record->count; i++)
        APPEND(input->slots, input->slot_count) = record->values[i].slot;
    record_free(record);
}

void shapes_compile(const schema *layout, span fill, job *plan)
{
    record_layout next = {0};
    for (size_t j = plan->join_count; j-- > 0;) {
        shaper state = {.layout = layout, .output = &plan->output, .fill = fill, .join = j};
        place_conditions(&state, &plan->joins[j].conditions);
        make_shapes(&state, j + 1 < plan->join_count ? &next : NULL, &plan->joins[j]);
        place_compared_runs(&state, &plan->diff);
        take_slots(&state.records[SIDE_RIGHT], &plan->tables[j + 1]);
        record_free(&next);
        next = state.records[SIDE_LEFT];
    }
    take_slots(&next, &plan->tables[0]);
}
