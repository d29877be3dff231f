#include "format/parquet/write/row_group.h"

#include "common/base/group.h"
#include "format/value/cell.h"
#include "format/value/misfit.h"

#include <stdlib.h>

#define MOST_GROUP_BYTES (32 * MIB) /* with one long row more, a frame still fits a message */

/* A frame ends with these. */
typedef struct {
    uint32_t page_bytes, rows;
} frame_tail;

/* What the chunk writer needs for each row of one column, and a cell for its size and its mark. */
enum { ENCODING_BYTES_OF_A_ROW = 12, CELL_OVERHEAD_BYTES = 4 };

void row_group_init(row_group *self, const output_format *output, compression packing, size_t memory_bytes)
{
    /* The columns have room to grow, and then come a dictionary, a page and the frame. */
    size_t limit_bytes = size_clamp(memory_bytes / 4, 1, MOST_GROUP_BYTES);
    *self = (row_group){output, limit_bytes, allocate(output->columns, sizeof *self->columns),
                        .row_overhead_bytes = ENCODING_BYTES_OF_A_ROW,
                        .writer.pages.codec = parquet_codec_of(packing)};
    for (size_t i = 0; i < output->columns; i++) {
        self->columns[i].type = &output->described[i].type;
        self->row_overhead_bytes += self->columns[i].type->width ? 0 : CELL_OVERHEAD_BYTES;
    }
}

void row_group_clear(row_group *self)
{
    for (size_t i = 0; i < self->output->columns; i++)
        column_values_free(&self->columns[i]);
    self->rows = self->held_bytes = 0;
}

void row_group_free(row_group *self)
{
    row_group_clear(self);
    free(self->columns);
    chunk_writer_free(&self->writer);
}

bool row_group_add(row_group *self, const span *rows, size_t *count, failure *why)
{
    const uint8_t *cells[GROUP_ROWS], *ends[GROUP_ROWS];
    size_t taken = 0, most = size_min(*count, ROW_GROUP_ROWS - self->rows), held = self->held_bytes;
    for (size_t limit = self->limit_bytes, overhead = self->row_overhead_bytes; taken < most && held < limit;
         taken++) {
        cells[taken] = rows[taken].data;
        ends[taken] = rows[taken].data + rows[taken].size;
        held += rows[taken].size + overhead;
    }
    self->held_bytes = held;
    self->rows += *count = taken;
    for (size_t i = 0; i < self->output->columns; i++) {
        const uint8_t *bad = column_values_add_cells(&self->columns[i], cells, ends, taken);
        if (bad && *bad == CELL_MISFIT)
            return misfit_fail(self->output, bad + 1, why);
        if (bad)
            return fail(why, STATUS_SYSTEM, "a row was damaged on its way to the Parquet output");
    }
    return true;
}

static void add_bound(bytes *summaries, const bound *one)
{
    thrift_add_varint(summaries, one->is_exact);
    thrift_add_bytes(summaries, (span){one->data, one->size});
}

static void take_bound(thrift_reader *in, bound *one)
{
    one->is_exact = thrift_varint(in, 1);
    span value = thrift_bytes(in);
    thrift_require(in, value.size <= BOUND_BYTES);
    one->size = size_min(value.size, BOUND_BYTES);
    memcpy(one->data, value.data, one->size);
}

static void add_bytes(buffer **frame, span more)
{
    if (!more.size)
        return;
    memcpy(buffer_room(frame, more.size), more.data, more.size);
    (*frame)->size += more.size;
}

buffer *row_group_finish(row_group *self)
{
    buffer **frame = &self->writer.pages.out;
    buffer_room(frame, self->last_frame_bytes + self->last_frame_bytes / 4);
    self->writer.pages.spare_bytes = self->last_frame_bytes / 12;
    bytes summaries = {0};
    for (size_t column = 0; column < self->output->columns; column++) {
        chunk_summary one = chunk_writer_add(&self->writer, &self->columns[column]);
        column_values_clear(&self->columns[column], !row_group_is_full(self));
        const uint64_t numbers[] = {one.stored_bytes, one.plain_bytes, one.dictionary_bytes, one.nulls,
                                    one.nans,         one.encoding,    one.range.are_known};
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            thrift_add_varint(&summaries, numbers[i]);
        add_bound(&summaries, &one.range.least);
        add_bound(&summaries, &one.range.most);
    }
    frame_tail tail = {(uint32_t)(*frame)->size, (uint32_t)self->rows};
    add_bytes(frame, bytes_span(&summaries));
    add_bytes(frame, (span){(uint8_t *)&tail, sizeof tail});
    bytes_free(&summaries);
    buffer *made = *frame;
    *frame = NULL;
    self->last_frame_bytes = size_min(made->size, self->limit_bytes);
    self->rows = self->held_bytes = 0;
    return made;
}

ROW_LOOP void frame_add_rows(buffer **frame, const span *rows, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += VARINT_BYTES + rows[i].size;
    uint8_t *to = buffer_room(frame, size);
    for (size_t i = 0; i < count; i++)
        to = copy_with_slack(varint_write(to, rows[i].size), rows[i]);
    (*frame)->size = (size_t)(to - (*frame)->data);
}

void frame_end_rows(buffer **frame)
{
    add_bytes(frame, (span){(uint8_t *)&(frame_tail){0}, sizeof(frame_tail)});
}

frame_parts frame_open(span frame)
{
    frame_tail tail = {UINT32_MAX, 0};
    size_t size = frame.size - size_min(frame.size, sizeof tail);
    if (frame.size >= sizeof tail)
        memcpy(&tail, frame.data + size, sizeof tail);
    size_t page_bytes = size_min(tail.page_bytes, size);
    frame_parts parts = {
        tail.rows, {frame.data, page_bytes}, {{frame.data + page_bytes, size - page_bytes}, false}};
    thrift_require(&parts.rest, tail.page_bytes <= size);
    return parts;
}

chunk_summary frame_next_chunk(frame_parts *frame)
{
    thrift_reader *in = &frame->rest;
    chunk_summary one = {.stored_bytes = thrift_varint(in, frame->pages.size)};
    one.plain_bytes = thrift_varint(in, UINT32_MAX);
    one.dictionary_bytes = thrift_varint(in, one.stored_bytes);
    one.nulls = thrift_varint(in, frame->rows);
    one.nans = thrift_varint(in, frame->rows);
    one.encoding = (parquet_encoding)thrift_varint(in, PARQUET_RLE_DICTIONARY);
    one.range.are_known = thrift_varint(in, 1);
    take_bound(in, &one.range.least);
    take_bound(in, &one.range.most);
    return one;
}

size_t frame_next_rows(frame_parts *frame, span *rows)
{
    size_t count = 0;
    for (span *rest = &frame->rest.rest; count < GROUP_ROWS && rest->size; count++) {
        size_t size = rest->data[0];
        if (LIKELY(size < size_min(0x80, rest->size))) {
            rows[count] = (span){rest->data + 1, size};
            *rest = span_from(*rest, 1 + size);
        } else {
            rows[count] = thrift_bytes(&frame->rest);
        }
    }
    return count;
}
