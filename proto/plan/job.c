#include "proto/plan/job.h"

#include "format/format.h"

#include <stdlib.h>

enum { SHAPE_COUNT = 5, MAX_PATH_BYTES = 4096 };
/* A row's text with its line end, or a sort key's missing positions. */
#define MAX_LITERAL_BYTES (MAX_ROW_BYTES + 2)
#define MAX_FRAME_BYTES (64 * MIB)

/* A join's shapes, each with the sides that it is made from. */
typedef struct {
    const shape *form;
    bool present[2];
} shape_use;

static shape_use shape_at(const join_plan *join, size_t index)
{
    const shape_use uses[SHAPE_COUNT] = {
        {&join->pair, {true, true}},
        {&join->matched[SIDE_LEFT], {true, false}},
        {&join->matched[SIDE_RIGHT], {false, true}},
        {&join->unmatched[SIDE_LEFT], {true, false}},
        {&join->unmatched[SIDE_RIGHT], {false, true}},
    };
    return uses[index];
}

/* The shapes that a join has all make the same number of fields. */
static size_t result_fields(const join_plan *join)
{
    size_t fields = 0;
    for (size_t i = 0; i < SHAPE_COUNT; i++)
        fields = size_max(fields, shape_at(join, i).form->field_count);
    return fields;
}

/* The table whose records are this side, or NULL where they are an earlier join's results. */
static const table_plan *side_table(const job *plan, size_t join, side which)
{
    return which == SIDE_RIGHT ? &plan->tables[join + 1] : join == 0 ? &plan->tables[0] : NULL;
}

size_t job_record_fields(const job *plan, size_t join, side which)
{
    const table_plan *input = side_table(plan, join, which);
    return input ? input->slot_count + 1 : result_fields(&plan->joins[join - 1]);
}

static bool is_side(side which)
{
    return which == SIDE_LEFT || which == SIDE_RIGHT;
}

static bool slot_is_sound(const slot_plan *slot, uint32_t columns)
{
    switch (slot->kind) {
    case SLOT_TEXT:
    case SLOT_TEXT_UNLESS_NULL:
    case SLOT_TEXT_UNLESS_KEY:
    case SLOT_FIELDS:
        return slot->column < columns && slot->count && slot->count <= columns - slot->column;
    case SLOT_ORDINAL:
        return slot->column < columns && slot->kinds > 1 && slot->kinds < 1U << KIND_COUNT;
    case SLOT_KEY_PART:
    case SLOT_POSITION:
    case SLOT_ROW:
        return slot->column < columns && slot->count <= columns - slot->column;
    default:
        return false;
    }
}

static bool slot_fits_output(const slot_plan *slot, const output_format *output)
{
    return (slot->kind != SLOT_TEXT && slot->kind != SLOT_TEXT_UNLESS_NULL &&
            slot->kind != SLOT_TEXT_UNLESS_KEY) ||
           !format_is_typed(output->kind) || (uint64_t)slot->output + slot->count <= output->columns;
}

static bool table_is_sound(const table_plan *input, size_t key_parts, const output_format *output)
{
    if (!format_table_is_sound(&input->format) || input->key_count != key_parts || key_parts > MAX_COLUMNS)
        return false;
    for (size_t i = 0; i < input->key_count; i++)
        if (input->key_columns[i] >= input->format.columns)
            return false;
    for (size_t i = 0; i < input->test_count; i++)
        if (!value_test_is_sound(&input->tests[i], input->format.columns))
            return false;
    for (size_t i = 0; i < input->slot_count; i++)
        if (!slot_is_sound(&input->slots[i], input->format.columns) ||
            !slot_fits_output(&input->slots[i], output))
            return false;
    return true;
}

/* `fields` has, by side, how many the piece may copy from: none of a side that is missing. */
static bool piece_is_sound(const job *plan, const piece *part, bool in_key, const size_t fields[2])
{
    if (!is_side(part->from) || !is_side(part->fallback_from) ||
        (part->has_fallback && part->fallback >= fields[part->fallback_from]))
        return false;
    switch (part->kind) {
    case PIECE_LITERAL:
        return part->literal.size <= MAX_LITERAL_BYTES;
    case PIECE_COPY:
        return part->field < fields[part->from];
    case PIECE_KEY_PART:
        return in_key && (part->field == NULL_FIELD || part->field < fields[part->from]);
    case PIECE_CHANGED:
        return plan->diff.is_on && fields[SIDE_LEFT] && fields[SIDE_RIGHT];
    default:
        return false;
    }
}

/* The parts of the next join's key, with a zero byte between them. */
static bool next_key_is_sound(const field_plan *key, size_t parts)
{
    for (size_t i = 0; i < key->piece_count; i++) {
        const piece *part = &key->pieces[i];
        bool is_gap = part->kind == PIECE_LITERAL && part->literal.size == 1 && part->literal.data[0] == 0;
        if (i % 2 ? !is_gap : part->kind != PIECE_KEY_PART)
            return false;
    }
    return parts <= MAX_COLUMNS && key->piece_count == (parts ? 2 * parts - 1 : 0);
}

static bool shape_is_sound(const job *plan, size_t join, shape_use use)
{
    const shape *form = use.form;
    bool is_last = join + 1 == plan->join_count;
    if (form->field_count != (is_last ? 2 : result_fields(&plan->joins[join])))
        return false;
    size_t fields[2];
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++)
        fields[which] = use.present[which] ? job_record_fields(plan, join, which) : 0;
    for (size_t i = 0; i < form->field_count; i++) {
        const field_plan *field = &form->fields[i];
        if (i > 0 && (is_last ? field->piece_count == 0 : field->piece_count != 1))
            return false;
        for (size_t k = 0; k < field->piece_count; k++)
            if (!piece_is_sound(plan, &field->pieces[k], i == 0, fields))
                return false;
    }
    return is_last ? (form->fields[0].piece_count > 0) == plan->output.ordered
                   : next_key_is_sound(&form->fields[0], plan->joins[join + 1].key_parts);
}

static bool unmatched_field_is_sound(const job *plan, size_t join, side which)
{
    uint32_t field = plan->joins[join].unmatched_field[which];
    const table_plan *input = side_table(plan, join, which);
    return !field || (input && field <= input->slot_count && input->slots[field - 1].kind == SLOT_ROW);
}

static bool join_conditions_are_sound(const job *plan, size_t index)
{
    const join_plan *join = &plan->joins[index];
    const conditions *asked = &join->conditions;
    size_t fields[2] = {job_record_fields(plan, index, SIDE_LEFT),
                        job_record_fields(plan, index, SIDE_RIGHT)};
    return conditions_are_sound(asked, fields) &&
           (asked->pick == PICK_ALL ||
            (join->build == SIDE_RIGHT && join->pair.field_count && !join_is_cross(join))) &&
           (!join_has_ranges(join) ||
            join->partitions <= (conditions_pick_by_place(asked) ? 1 : MAX_VALUE_RANGES));
}

static bool join_is_sound(const job *plan, size_t index)
{
    const join_plan *join = &plan->joins[index];
    if (!is_side(join->build) || (index > 0 && join->build != SIDE_RIGHT) || join->partitions == 0 ||
        join->partitions > MAX_PARTITIONS || (join->partitions & (join->partitions - 1)) ||
        result_fields(join) == 0)
        return false;
    for (size_t i = 0; i < SHAPE_COUNT; i++)
        if (shape_at(join, i).form->field_count && !shape_is_sound(plan, index, shape_at(join, i)))
            return false;
    return join_conditions_are_sound(plan, index) && unmatched_field_is_sound(plan, index, SIDE_LEFT) &&
           unmatched_field_is_sound(plan, index, SIDE_RIGHT);
}

static bool output_is_sound(const output_plan *output)
{
    return format_output_is_sound(&output->format) &&
           (unsigned)output->packing <=
               (output->format.kind == FORMAT_PARQUET ? COMPRESSION_SNAPPY : COMPRESSION_ZSTD) &&
           output->header.size <= MAX_LITERAL_BYTES;
}

static bool settings_are_sound(const job *plan)
{
    span folder = bytes_span(&plan->parts_folder);
    return plan->row_limit_bytes && plan->row_limit_bytes <= MAX_ROW_BYTES && plan->frame_bytes &&
           plan->frame_bytes <= MAX_FRAME_BYTES && plan->window_bytes && folder.size < MAX_PATH_BYTES &&
           !(folder.size && memchr(folder.data, 0, folder.size));
}

bool job_is_sound(const job *plan)
{
    if (plan->table_count < 2 || plan->table_count > MAX_TABLES || plan->join_count != plan->table_count - 1)
        return false;
    for (size_t i = 0; i < plan->table_count; i++)
        if (!table_is_sound(&plan->tables[i], plan->joins[i ? i - 1 : 0].key_parts, &plan->output.format))
            return false;
    for (const table_plan *input = plan->tables; input < plan->tables + plan->table_count; input++)
        for (size_t i = 0; i < input->slot_count; i++)
            if (input->slots[i].comparison >= plan->join_count * MAX_COMPARISONS)
                return false;
    for (size_t j = 0; j < plan->join_count; j++)
        if (!join_is_sound(plan, j))
            return false;
    size_t fields[2] = {job_record_fields(plan, 0, SIDE_LEFT), job_record_fields(plan, 0, SIDE_RIGHT)};
    return (!plan->diff.is_on || plan->join_count == 1) &&
           diff_plan_is_sound(&plan->diff, fields, &plan->output.format) && output_is_sound(&plan->output) &&
           settings_are_sound(plan);
}

static void shape_free(const shape *form)
{
    for (size_t i = 0; i < form->field_count; i++) {
        for (size_t k = 0; k < form->fields[i].piece_count; k++)
            bytes_free(&form->fields[i].pieces[k].literal);
        free(form->fields[i].pieces);
    }
    free(form->fields);
}

void job_free(job *plan)
{
    for (size_t i = 0; i < plan->table_count; i++) {
        table_plan *input = &plan->tables[i];
        for (size_t k = 0; k < input->nulls.count; k++)
            bytes_free(&input->nulls.spellings[k]);
        bytes_free(&input->name);
        free(input->nulls.spellings);
        free(input->key_columns);
        free(input->slots);
        value_tests_free(input->tests, input->test_count);
        value_rules_free(&input->values);
        table_columns_free(input->format.described, input->format.described_count);
    }
    for (size_t j = 0; j < plan->join_count; j++)
        for (size_t i = 0; i < SHAPE_COUNT; i++)
            shape_free(shape_at(&plan->joins[j], i).form);
    for (size_t j = 0; j < plan->join_count; j++)
        conditions_free(&plan->joins[j].conditions);
    free(plan->tables);
    free(plan->joins);
    table_columns_free(plan->output.format.described, plan->output.format.described_count);
    diff_plan_free(&plan->diff);
    bytes_free(&plan->output.header);
    bytes_free(&plan->parts_folder);
    *plan = (job){0};
}
