/* Any column chunk: it is refused, or gives the same values in memory, through the scratch file, and once
 * they are written again. */
#include "common/base/group.h"
#include "format/parquet/read/slice_reader.h"
#include "format/parquet/write/chunk_writer.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/parquet_model.h"

#define ROOM_BYTES MIB

typedef struct {
    range_reader base;
    span text;
} memory_file;

static bool read_range(range_reader *base, const stored_file *file, uint64_t offset, size_t size,
                       buffer **text, failure *why)
{
    (void)file, (void)why;
    span whole = ((memory_file *)base)->text;
    REQUIRE(offset + size <= whole.size);
    buffer_release(*text);
    *text = buffer_copy((span){whole.data + offset, size});
    return true;
}

typedef struct {
    scratch_file base;
    bytes held;
} memory_scratch;

static bool append(scratch_file *base, span text, failure *why)
{
    if (base->size + text.size > ROOM_BYTES)
        return fail(why, STATUS_SYSTEM, "full");
    bytes_append(&((memory_scratch *)base)->held, text);
    base->size += text.size;
    return true;
}

static bool read_back(scratch_file *base, void *to, size_t size, uint64_t offset, failure *why)
{
    (void)why;
    REQUIRE(offset + size <= base->size);
    if (size)
        memcpy(to, ((memory_scratch *)base)->held.data + offset, size);
    return true;
}

static void clear(scratch_file *base)
{
    bytes_free(&((memory_scratch *)base)->held);
    base->size = 0;
}

static bool decode(span chunk, const slice *rows, size_t memory_bytes, column_values *values)
{
    memory_file file = {{.read = read_range}, chunk};
    memory_scratch scratch = {.base = {append, read_back, clear, .size = 0}};
    failure why = {0};
    table_column column = {.type = *values->type};
    slice_reader reader = {{.files = &file.base,
                            .scratch = &scratch.base,
                            .memory_bytes = memory_bytes,
                            .value_limit_bytes = 8 * KIB,
                            .permit = &(long_row_permit){0},
                            .why = &why},
                           .table = &(table_format){.columns = 1, .described = &column}};
    file_section section = {.file.stored.name = {(uint8_t *)"file", 4, 4}};
    slice_write(&section.layout, rows);
    slice_reader_begin(&reader, &section, (span){0});
    bool ok;
    while ((ok = slice_reader_next(&reader, GROUP_ROWS - 3)) && reader.count) {
        span some[GROUP_ROWS];
        column_reader_values(&reader.columns[0], reader.count, some);
        column_values_add(values, some, reader.count);
    }
    REQUIRE(ok ? values->rows == rows->rows : why.status != STATUS_OK);
    slice_reader_free(&reader);
    REQUIRE(reader.source.held_bytes == 0);
    bytes_free(&section.layout);
    return ok;
}

static bool are_equal(const column_values *a, const column_values *b)
{
    return span_equal(buffer_span(a->data), buffer_span(b->data)) &&
           span_equal(buffer_span(a->sizes), buffer_span(b->sizes)) &&
           span_equal(buffer_span(a->is_valid), buffer_span(b->is_valid));
}

static void check_written_again(column_values *values, parquet_codec codec)
{
    chunk_writer writer = {.pages.codec = codec == CODEC_SNAPPY ? codec : CODEC_NONE};
    chunk_summary summary = chunk_writer_add(&writer, values);
    slice_column column = {0, *values->type, true, writer.pages.codec, 0, summary.stored_bytes};
    column_values again = {.type = values->type};
    REQUIRE(decode(buffer_span(writer.pages.out), &(slice){0, values->rows, 0, values->rows, &column, 1},
                   64 * ROOM_BYTES, &again));
    REQUIRE(are_equal(values, &again));
    column_values_free(&again);
    chunk_writer_free(&writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const pages_choices *choices = (const pages_choices *)data;
    if (size < sizeof *choices)
        return 0;
    parquet_codec codec = choices->codec % (CODEC_LZ4_RAW + 1);
    span chunk = span_from((span){data, size}, sizeof *choices);
    const column_type *type = &page_types[choices->type % COUNT_OF(page_types)];
    slice_column column = {0, *type, choices->is_optional % 2, codec, 0, chunk.size};
    uint64_t all = 8U * size_max(choices->rows, 1), skipped = 8U * choices->skipped % all;
    slice rows = {0, all, skipped, all - skipped, &column, 1};
    column_values ample = {.type = type}, tight = {.type = type};
    bool is_read = decode(chunk, &rows, 8 * ROOM_BYTES, &ample);
    if (decode(chunk, &rows, 0, &tight) && is_read)
        REQUIRE(are_equal(&ample, &tight));
    if (is_read)
        check_written_again(&ample, codec);
    column_values_free(&ample);
    column_values_free(&tight);
    return 0;
}
