#include "format/parquet/read/footer.h"

#include "format/layout.h"

#include <stdlib.h>

#define MOST_ROWS (((uint64_t)1 << POSITION_OFFSET_BITS) - 1)

static bool fail_damaged_footer(const char *cause, failure *why)
{
    return fail(why, STATUS_INPUT, "the Parquet file is damaged: %s", cause);
}

static bool fail_unreadable(failure *why)
{
    return fail_damaged_footer("its footer cannot be read", why);
}

bool footer_find_size(span tail, uint64_t file_bytes, size_t *size, failure *why)
{
    bool is_long_enough = file_bytes >= PARQUET_MARK_BYTES + PARQUET_TAIL_BYTES;
    span mark = is_long_enough ? span_from(tail, PARQUET_TAIL_BYTES - PARQUET_MARK_BYTES) : span_of("");
    if (span_equal(mark, span_of(PARQUET_ENCRYPTED_MARK)))
        return fail(why, STATUS_INPUT, "the Parquet file is encrypted; write it again without encryption");
    if (!span_equal(mark, span_of(PARQUET_MARK)))
        return fail(why, STATUS_INPUT,
                    "the file does not end as Parquet does; it was cut short, or is still being written");
    uint32_t stated;
    memcpy(&stated, tail.data, sizeof stated);
    *size = stated;
    return stated <= file_bytes - PARQUET_MARK_BYTES - PARQUET_TAIL_BYTES ||
           fail_damaged_footer("its footer is longer than the file", why);
}

static bool read_schema(thrift_reader *in, size_t elements, parquet_footer *footer, failure *why)
{
    size_t columns = schema_element_read(in).children;
    thrift_require(in, columns < elements && !footer->columns);
    if (!in->has_failed && columns > MAX_COLUMNS)
        return fail(why, STATUS_INPUT, "the Parquet file is over the limit of 65,536 columns");
    size_t below = 0; /* elements still to come under the last column */
    for (size_t i = 1; i < elements && !in->has_failed; i++) {
        schema_element element = schema_element_read(in);
        thrift_require(in, below || footer->column_count < columns);
        if (!below)
            APPEND(footer->columns, footer->column_count) = (footer_column){element, footer->leaf_count};
        below = below - (below > 0) + element.children;
        footer->leaf_count += element.is_leaf;
    }
    thrift_require(in, !below && footer->column_count == columns);
    return true;
}

/* Returns for each leaf whether its bounds are in the order of its type. */
static bytes read_orders(thrift_reader *in, size_t count)
{
    bytes known = {0};
    for (size_t i = 0; i < count && !in->has_failed; i++) {
        uint8_t is_known = false;
        for (thrift_field field = {0}; thrift_next_field(in, &field); thrift_skip(in, &field))
            is_known = field.id == 1 || field.id == 2;
        bytes_append(&known, (span){&is_known, 1});
    }
    return known;
}

bool footer_parse(parquet_footer *footer, span text, uint64_t data_bytes, failure *why)
{
    *footer = (parquet_footer){.data_bytes = data_bytes};
    thrift_reader in = {text, false};
    bytes orders = {0};
    bool ok = true;
    for (thrift_field field = {0}; ok && thrift_next_field(&in, &field);) {
        if (field.id == 2) {
            ok = read_schema(&in, thrift_struct_list(&in, &field), footer, why);
        } else if (field.id == 3) {
            footer->rows = thrift_count(&in, &field, MOST_ROWS);
        } else if (field.id == 7 && !orders.data) {
            orders = read_orders(&in, thrift_struct_list(&in, &field));
        } else {
            if (field.id == 4) {
                footer->groups = in;
                footer->groups_left = thrift_struct_list(&footer->groups, &field);
            }
            thrift_skip(&in, &field);
        }
    }
    for (footer_column *column = footer->columns; column && column < footer->columns + footer->column_count;
         column++)
        column->element.has_known_order &= column->leaf < orders.size && orders.data[column->leaf];
    bytes_free(&orders);
    if (!ok)
        return false;
    if (in.has_failed || footer->groups.has_failed || !footer->groups.rest.data ||
        (footer->rows && !footer->groups_left))
        return fail_unreadable(why);
    footer->chunks = allocate(footer->column_count + 1, sizeof *footer->chunks);
    return footer->column_count || fail(why, STATUS_INPUT, "the Parquet file has no columns");
}

/* What a chunk says that must agree with the rest of the footer. */
typedef struct {
    uint64_t physical, values, nulls, data_offset, dictionary_offset;
} chunk_claims;

static void read_statistics(thrift_reader *in, const thrift_field *outer, const schema_element *element,
                            footer_chunk *chunk, chunk_claims *claims)
{
    /* The older bounds are in signed order, whatever the type. */
    parquet_physical physical = schema_physical(&element->type);
    bool takes_older =
        (physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64) && element->type.kind != TYPE_UINT;
    for (thrift_field field = thrift_struct(in, outer); thrift_next_field(in, &field);) {
        if (field.id == 3)
            claims->nulls = (uint64_t)thrift_integer(in, &field);
        else if (((field.id == 1 || field.id == 2) && takes_older) ||
                 ((field.id == 5 || field.id == 6) && element->has_known_order))
            *(field.id % 2 ? &chunk->most : &chunk->least) = thrift_binary(in, &field);
        else
            thrift_skip(in, &field);
    }
    uint32_t width = element->type.width;
    if (!chunk->least.data || !chunk->most.data ||
        (width && (chunk->least.size != width || chunk->most.size != width)))
        chunk->least = chunk->most = NULL_VALUE;
}

static void read_chunk_details(thrift_reader *in, const thrift_field *outer, const schema_element *element,
                               footer_chunk *chunk, chunk_claims *claims)
{
    uint64_t *const numbers[] = {
        [1] = &claims->physical,          [4] = &chunk->codec,        [5] = &claims->values,
        [6] = &chunk->plain_bytes,        [7] = &chunk->stored_bytes, [9] = &claims->data_offset,
        [11] = &claims->dictionary_offset};
    for (thrift_field field = thrift_struct(in, outer); thrift_next_field(in, &field);) {
        if ((uint64_t)field.id < COUNT_OF(numbers) && numbers[field.id])
            *numbers[field.id] = thrift_count(in, &field, (uint64_t)1 << 46);
        else if (field.id == 12)
            read_statistics(in, &field, element, chunk, claims);
        else
            thrift_skip(in, &field);
    }
}

/* Returns how many values it has. */
static uint64_t read_chunk(thrift_reader *in, const parquet_footer *footer, const schema_element *element,
                           footer_chunk *chunk)
{
    *chunk = (footer_chunk){0};
    chunk_claims claims = {UINT64_MAX, .nulls = UINT64_MAX};
    for (thrift_field field = {0}; thrift_next_field(in, &field);) {
        chunk->is_encrypted |= field.id == 8;
        if (field.id == 1) /* its pages would be in another file */
            thrift_require(in, !thrift_binary(in, &field).size);
        else if (field.id == 3)
            read_chunk_details(in, &field, element, chunk, &claims);
        else
            thrift_skip(in, &field);
    }
    bool starts_with_dictionary =
        claims.dictionary_offset && (claims.dictionary_offset < claims.data_offset || !claims.data_offset);
    chunk->offset = starts_with_dictionary ? claims.dictionary_offset : claims.data_offset;
    chunk->is_all_null =
        element->type.kind == TYPE_NULL || (element->is_optional && claims.nulls == claims.values);
    chunk->may_have_nulls = element->is_optional && claims.nulls;
    thrift_require(in, element->type.kind == TYPE_NULL || claims.physical == schema_physical(&element->type));
    thrift_require(in, !claims.values || chunk->offset + chunk->stored_bytes <= footer->data_bytes);
    return claims.values;
}

/* Returns how many values each flat column has, or UINT64_MAX if there is none. */
static uint64_t read_chunks(thrift_reader *in, parquet_footer *footer)
{
    uint64_t rows = UINT64_MAX;
    size_t column = 0;
    for (size_t leaf = 0; leaf < footer->leaf_count && !in->has_failed; leaf++) {
        while (column < footer->column_count && footer->columns[column].element.type.kind == TYPE_NESTED)
            column++;
        if (column == footer->column_count || footer->columns[column].leaf != leaf) {
            thrift_skip(in, &(thrift_field){.type = THRIFT_STRUCT});
            continue;
        }
        uint64_t values = read_chunk(in, footer, &footer->columns[column].element, &footer->chunks[column]);
        thrift_require(in, rows == UINT64_MAX || values == rows);
        rows = values;
        column++;
    }
    return rows;
}

bool footer_next_group(parquet_footer *footer, failure *why)
{
    thrift_reader *in = &footer->groups;
    footer->first_row += footer->group_rows;
    footer->group_rows = 0;
    footer->groups_left--;
    uint64_t values = MOST_ROWS + 1;
    for (thrift_field field = {0}; thrift_next_field(in, &field);) {
        if (field.id == 1) {
            thrift_require(in, thrift_struct_list(in, &field) == footer->leaf_count);
            values = read_chunks(in, footer);
        } else if (field.id == 3) {
            footer->group_rows = thrift_count(in, &field, MOST_ROWS - footer->first_row);
        } else {
            thrift_skip(in, &field);
        }
    }
    if (in->has_failed)
        return fail_unreadable(why);
    /* Some writers leave the file's own count at 0. */
    uint64_t end = footer->first_row + footer->group_rows;
    bool adds_up = !footer->rows || (footer->groups_left ? end <= footer->rows : end == footer->rows);
    return (adds_up && (values == UINT64_MAX || values == footer->group_rows)) ||
           fail_damaged_footer("its footer's counts of rows disagree", why);
}

void footer_free(parquet_footer *footer)
{
    free(footer->columns);
    free(footer->chunks);
    *footer = (parquet_footer){0};
}
