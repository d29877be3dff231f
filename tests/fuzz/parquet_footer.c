/* Any footer: it is refused, or all that it says lies within the file and survives the way to a worker. */
#include "format/parquet/read/footer.h"
#include "format/parquet/read/slice.h"
#include "format/value/spelling.h"
#include "tests/fuzz/fuzz.h"

#define DATA_BYTES MIB

static void check_chunk(const parquet_footer *footer, const schema_element *element,
                        const footer_chunk *chunk)
{
    REQUIRE(column_type_is_sound(&element->type));
    if (element->type.kind == TYPE_NESTED || element->type.kind == TYPE_NULL || !footer->group_rows)
        return;
    REQUIRE(chunk->offset + chunk->stored_bytes <= DATA_BYTES);
    arena made = {.permit = &(long_row_permit){0}};
    span ends[] = {chunk->least, chunk->most};
    values_spell(&element->type, ends, COUNT_OF(ends), &made);
    arena_free(&made);

    slice_column column = {0,          element->type, element->is_optional,
                           CODEC_NONE, chunk->offset, chunk->stored_bytes};
    bytes layout = {0};
    slice_write(&layout, &(slice){footer->first_row, footer->group_rows, 0, footer->group_rows, &column, 1});
    thrift_reader in = {bytes_span(&layout), false};
    slice sent = {0};
    slice_read(&in, 1, &sent);
    REQUIRE(!in.has_failed && !in.rest.size && column_type_equal(&sent.columns[0].type, &element->type));
    free(sent.columns);
    bytes_free(&layout);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *text = copy_with_junk((span){data, size});
    parquet_footer footer;
    failure why;
    bool ok = footer_parse(&footer, (span){text, size}, DATA_BYTES, &why);
    while (ok && footer.groups_left && (ok = footer_next_group(&footer, &why)))
        for (size_t i = 0; i < footer.column_count; i++)
            check_chunk(&footer, &footer.columns[i].element, &footer.chunks[i]);
    REQUIRE(ok || why.status == STATUS_INPUT);
    footer_free(&footer);
    free(text);
    return 0;
}
