/* Compresses pages, and puts them with their headers at the end of a block. */
#pragma once

#include "common/base/buffer.h"
#include "format/parquet/parquet.h"
#include "storage/codec/compress.h"

/* Zeroed but for `codec`, it is ready. */
typedef struct {
    parquet_codec codec;
    buffer *out;
    uint64_t plain_bytes; /* of the pages so far, with their headers, before compression */
    size_t spare_bytes;   /* that may be spent on leaving pages as they are, where snappy gains little */
    bytes header;
    compressor *packer;
} page_writer;

parquet_codec parquet_codec_of(compression packing);

void page_writer_add(page_writer *self, parquet_page_kind kind, parquet_encoding encoding, size_t values,
                     span content);
/* The size that it would be compressed to. */
size_t page_writer_measure(page_writer *self, span content);
void page_writer_free(page_writer *self);
