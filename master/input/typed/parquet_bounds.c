#include "master/input/typed/parquet_bounds.h"

#include "format/value/spelling.h"

/* One column of a row group, with its bounds as text. */
typedef struct {
    const value_rules *rules;
    type_kind kind;
    span least, most;
    bool may_have_nulls;
} column_range;

/* A word for null would make a bound say nothing of the other values. */
static const null_spellings no_nulls;

static bool has_order_of(const column_range *range, value_kind kind)
{
    if (kind == KIND_TEXT)
        return type_is_bytes(range->kind) && range->least.size && range->least.data[0] != '\\' &&
               range->most.size && range->most.data[0] != '\\';
    if (kind == KIND_NUMBER)
        return type_is_number(range->kind);
    return type_is_time(range->kind) && !range->rules->time_format.size;
}

static bool order_rules_out(const column_range *range, const value_test *test)
{
    return has_order_of(range, test->kind) &&
           value_test_rules_out(test, range->rules, &no_nulls,
                                test->passing & TEST_BELOW ? range->least : range->most);
}

/* Values with the same text are equal. */
static bool lies_outside(const column_range *range, span text)
{
    if (type_is_bytes(range->kind))
        return span_compare(text, range->least) < 0 || span_compare(text, range->most) > 0;
    bool is_outside = !text.size;
    for (uint8_t way = TEST_BELOW; !is_outside && way <= TEST_ABOVE; way = (uint8_t)(way << 2)) {
        value_test reaches;
        is_outside = value_test_make(range->rules, way | TEST_EQUAL, text, &reaches, &(failure){0}) &&
                     order_rules_out(range, &reaches);
        bytes_free(&reaches.value);
    }
    return is_outside;
}

static bool range_rules_out(const column_range *range, const value_test *test)
{
    span value = bytes_span(&test->value);
    if (test->kind != KIND_NONE)
        return order_rules_out(range, test);
    if (test->passing == TEST_EQUAL)
        return (value.size || !range->may_have_nulls) && lies_outside(range, value);
    /* A float's bounds leave out NaN. */
    return !range->may_have_nulls && range->kind != TYPE_FLOAT && span_equal(range->least, value) &&
           span_equal(range->most, value);
}

static bool test_rules_out(const parquet_file *file, const table_plan *plan, const value_test *test)
{
    uint32_t field = parquet_file_field(file, test->column);
    if (field == NO_FIELD || file->footer.columns[field].element.type.kind == TYPE_NESTED)
        return false;
    const footer_chunk *chunk = &file->footer.chunks[field];
    if (chunk->is_all_null)
        return test->kind != KIND_NONE || (test->passing == TEST_EQUAL) == (test->value.size > 0);
    if (!chunk->least.data)
        return false;
    const column_type *type = &file->footer.columns[field].element.type;
    arena made = {.permit = &(long_row_permit){0}};
    span ends[] = {chunk->least, chunk->most};
    values_spell(type, ends, COUNT_OF(ends), &made);
    bool is_out = range_rules_out(
        &(column_range){&plan->values, type->kind, ends[0], ends[1], chunk->may_have_nulls}, test);
    arena_free(&made);
    return is_out;
}

bool parquet_bounds_rule_out(const parquet_file *file, const table_plan *plan)
{
    for (size_t i = 0; i < plan->test_count; i++)
        if (test_rules_out(file, plan, &plan->tests[i]))
            return true;
    return false;
}
