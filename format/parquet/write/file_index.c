#include "format/parquet/write/file_index.h"

#include "format/parquet/schema.h"

static void put_statistics(thrift_writer *details, const column_type *type, const chunk_summary *chunk)
{
    const bounds *range = &chunk->range;
    thrift_writer statistics = thrift_put_struct(details, 12);
    thrift_put_integer(&statistics, 3, THRIFT_I64, (int64_t)chunk->nulls);
    if (range->are_known) {
        thrift_put_binary(&statistics, 5, (span){range->most.data, range->most.size});
        thrift_put_binary(&statistics, 6, (span){range->least.data, range->least.size});
        thrift_put_flag(&statistics, 7, range->most.is_exact);
        thrift_put_flag(&statistics, 8, range->least.is_exact);
    }
    if (type->kind == TYPE_FLOAT)
        thrift_put_integer(&statistics, 9, THRIFT_I64, (int64_t)chunk->nans);
    thrift_end_struct(statistics);
}

static void add_chunk(file_index *self, const table_column *column, const chunk_summary *chunk, uint64_t rows)
{
    bytes *out = &self->groups;
    int64_t offset = (int64_t)(PARQUET_MARK_BYTES + self->page_bytes);
    const parquet_encoding encodings[] = {chunk->encoding, PARQUET_RLE, PARQUET_PLAIN};
    size_t encoding_count = chunk->dictionary_bytes ? 3 : 2;
    thrift_writer outer = {out, 0};
    thrift_put_integer(&outer, 2, THRIFT_I64, 0);
    thrift_writer details = thrift_put_struct(&outer, 3);
    thrift_put_integer(&details, 1, THRIFT_I32, schema_physical(&column->type));
    thrift_put_list(&details, 2, THRIFT_I32, encoding_count);
    for (size_t i = 0; i < encoding_count; i++)
        thrift_add_varint(out, zigzag_encode(encodings[i]));
    thrift_put_list(&details, 3, THRIFT_BINARY, 1);
    thrift_add_bytes(out, bytes_span(&column->name));
    thrift_put_integer(&details, 4, THRIFT_I32, self->codec);
    thrift_put_integer(&details, 5, THRIFT_I64, (int64_t)rows);
    thrift_put_integer(&details, 6, THRIFT_I64, (int64_t)chunk->plain_bytes);
    thrift_put_integer(&details, 7, THRIFT_I64, (int64_t)chunk->stored_bytes);
    thrift_put_integer(&details, 9, THRIFT_I64, offset + (int64_t)chunk->dictionary_bytes);
    if (chunk->dictionary_bytes)
        thrift_put_integer(&details, 11, THRIFT_I64, offset);
    put_statistics(&details, &column->type, chunk);
    thrift_end_struct(details);
    thrift_end_struct(outer);
    self->page_bytes += chunk->stored_bytes;
}

bool file_index_add(file_index *self, frame_parts frame)
{
    uint64_t start = self->page_bytes, plain_bytes = 0, earlier_bytes = self->groups.size;
    thrift_writer group = {&self->groups, 0};
    thrift_put_list(&group, 1, THRIFT_STRUCT, self->output->columns);
    for (size_t i = 0; i < self->output->columns; i++) {
        chunk_summary chunk = frame_next_chunk(&frame);
        add_chunk(self, &self->output->described[i], &chunk, frame.rows);
        plain_bytes += chunk.plain_bytes;
    }
    thrift_put_integer(&group, 2, THRIFT_I64, (int64_t)plain_bytes);
    thrift_put_integer(&group, 3, THRIFT_I64, (int64_t)frame.rows);
    thrift_put_integer(&group, 5, THRIFT_I64, (int64_t)(PARQUET_MARK_BYTES + start));
    thrift_put_integer(&group, 6, THRIFT_I64, (int64_t)frame.pages.size);
    thrift_end_struct(group);
    self->rows += frame.rows;
    self->group_count++;
    self->group_bytes += self->groups.size - earlier_bytes;
    return !frame.rest.has_failed && self->page_bytes - start == frame.pages.size;
}

void file_index_end(const file_index *self, bytes *before, bytes *after)
{
    const output_format *output = self->output;
    thrift_writer footer = {before, 0};
    thrift_put_integer(&footer, 1, THRIFT_I32, 1);
    thrift_put_list(&footer, 2, THRIFT_STRUCT, (size_t)output->columns + 1);
    thrift_writer root = {before, 0};
    thrift_put_binary(&root, 4, span_of("schema"));
    thrift_put_integer(&root, 5, THRIFT_I32, output->columns);
    thrift_end_struct(root);
    for (size_t i = 0; i < output->columns; i++)
        schema_element_write(before, bytes_span(&output->described[i].name), &output->described[i].type);
    thrift_put_integer(&footer, 3, THRIFT_I64, (int64_t)self->rows);
    thrift_put_list(&footer, 4, THRIFT_STRUCT, self->group_count);

    footer.out = after;
    /* Readers trust the bounds of strings only from a writer that names itself in this form. */
    thrift_put_binary(&footer, 6, span_of("mtjoin version " MTJOIN_VERSION " (build release)"));
    thrift_put_list(&footer, 7, THRIFT_STRUCT, output->columns);
    for (size_t i = 0; i < output->columns; i++) {
        thrift_writer order = {after, 0};
        thrift_end_struct(thrift_put_struct(&order, 1));
        thrift_end_struct(order);
    }
    thrift_end_struct(footer);
    uint32_t size = (uint32_t)(before->size + self->group_bytes + after->size);
    bytes_append(after, (span){(uint8_t *)&size, sizeof size});
    bytes_append(after, span_of(PARQUET_MARK));
}

void file_index_clear(file_index *self)
{
    bytes_free(&self->groups);
    *self = (file_index){self->output, .codec = self->codec};
}
