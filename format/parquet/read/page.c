#include "format/parquet/read/page.h"

#include "format/parquet/thrift.h"

#define MOST_HEADER_BYTES (16 * MIB) /* statistics may hold whole values */

static void read_details(thrift_reader *in, const thrift_field *outer, page_header *header)
{
    bool is_second = outer->id == 8;
    for (thrift_field field = thrift_struct(in, outer); thrift_next_field(in, &field);) {
        if (field.id == 1)
            header->values = (uint32_t)thrift_count(in, &field, INT32_MAX);
        else if (field.id == (is_second ? 4 : 2))
            header->encoding = thrift_count(in, &field, INT32_MAX);
        else if (outer->id == 5 && field.id == 3)
            header->level_encoding = thrift_count(in, &field, INT32_MAX);
        else if (is_second && (field.id == 5 || field.id == 6))
            *(field.id == 5 ? &header->level_bytes : &header->repetition_bytes) =
                (uint32_t)thrift_count(in, &field, INT32_MAX);
        else if (is_second && field.id == 7)
            header->is_compressed = thrift_flag(in, &field);
        else
            thrift_skip(in, &field);
    }
}

static void read_header(thrift_reader *in, page_header *header)
{
    *header = (page_header){.is_compressed = true};
    unsigned seen = 0;
    for (thrift_field field = {0}; thrift_next_field(in, &field); seen |= 1U << (field.id & 31)) {
        if (field.id == 1) {
            header->kind = thrift_count(in, &field, INT32_MAX);
        } else if (field.id == 2 || field.id == 3) {
            *(field.id == 2 ? &header->plain_bytes : &header->stored_bytes) =
                (uint32_t)thrift_count(in, &field, INT32_MAX);
        } else if (field.id == 4) {
            header->checksum = (uint32_t)thrift_integer(in, &field);
            header->has_checksum = true;
        } else if (field.id == 5 || field.id == 7 || field.id == 8) {
            read_details(in, &field, header);
        } else {
            thrift_skip(in, &field);
        }
    }
    unsigned needed =
        0xe | (header->kind <= PAGE_DATA_V2 && header->kind != PAGE_INDEX ? 32U << header->kind : 0);
    thrift_require(in, (seen & needed) == needed);
}

bool page_next(page_walk *walk, page_header *header)
{
    page_source *source = walk->source;
    uint64_t left = walk->end - walk->next;
    if (!left)
        return source_fail(source, "a column has fewer values than its row group has rows");
    thrift_reader in = {.has_failed = true};
    for (size_t size = 0; in.has_failed;) {
        if (size == size_min(left, MOST_HEADER_BYTES))
            return source_fail(source, "a page's header cannot be read");
        size = size_min(size ? 16 * size : USUAL_PAGE_HEADER_BYTES, size_min(left, MOST_HEADER_BYTES));
        in.has_failed = false;
        size_t ahead = size_min(left - size, size_max(source->window_bytes / 4, source->ahead_bytes));
        if (!source_fetch(source, &walk->stored, walk->next, size, ahead, &in.rest))
            return false;
        read_header(&in, header);
        header->offset = walk->next + size - in.rest.size;
    }
    header->is_compressed &= walk->codec != CODEC_NONE;
    uint64_t levels = (uint64_t)header->level_bytes + header->repetition_bytes;
    if (header->stored_bytes > walk->end - header->offset ||
        levels > size_min(header->stored_bytes, header->plain_bytes) ||
        (!header->is_compressed && header->stored_bytes != header->plain_bytes))
        return source_fail(source, "a page's sizes are impossible");
    walk->next = header->offset + header->stored_bytes;
    return true;
}
