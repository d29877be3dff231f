/* The format seam for an output that stores columns, and so takes many rows before it gives any bytes.
 * Threads gather rows into frames side by side, and one assembler for each output puts those in a file. */
#pragma once

#include "format/layout.h"
#include "storage/codec/compress.h"
#include "storage/scratch.h"

typedef enum {
    GATHER_ACROSS_UNITS, /* no unit can be lost or has a place of its own, so a frame may span several */
    GATHER_EACH_UNIT,
    GATHER_FILE_FOR_EACH_UNIT, /* the frames are a whole file's bytes, and need no assembler */
    GATHER_ONLY,               /* the assembler does all the work */
} gather_style;

typedef struct {
    const output_format *output; /* borrowed */
    compression packing;
    gather_style style;
    size_t memory_bytes, frame_bytes;
    bool (*give)(void *context, buffer *frame); /* takes it over */
    void *context;
    failure *why;
} gather_settings;

typedef struct row_gatherer row_gatherer;

struct row_gatherer {
    bool (*add)(row_gatherer *self, const span *rows, size_t count); /* at most GROUP_ROWS */
    /* Gives what it must, or if the unit failed, forgets it. */
    bool (*end_unit)(row_gatherer *self, bool ok);
    bool (*close)(row_gatherer *self);
    void (*release)(row_gatherer *self);
};

typedef struct {
    output_format output; /* what it points to is borrowed */
    compression packing;
    bool keeps_order;
    size_t memory_bytes;
    scratch_file *scratch; /* taken over */
} assembler_settings;

/* Where a file's bytes go, after its header. */
typedef struct {
    bool (*write)(void *context, span text, failure *why);
    void *context;
} byte_sink;

typedef struct file_assembler file_assembler;

struct file_assembler {
    span header;
    bool (*add)(file_assembler *self, span frame, byte_sink out, failure *why);
    /* Another file may follow. */
    bool (*end_file)(file_assembler *self, byte_sink out, failure *why);
    void (*release)(file_assembler *self);
};

static inline bool format_is_columnar(format_kind kind)
{
    return kind == FORMAT_PARQUET;
}

row_gatherer *format_gatherer_new(const gather_settings *settings);
file_assembler *format_assembler_new(const assembler_settings *settings);
