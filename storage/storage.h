/* The storage seam: where a worker's bytes come from, and where its output goes. Each reader and writer
 * belongs to one thread, and is the first member of its implementation's state. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/failure.h"
#include "common/base/url.h"

#define NO_OFFSET UINT64_MAX

typedef struct {
    bytes name; /* for messages: the path as the user would write it, not yet escaped */

    /* For a file that workers read themselves; else `path` is empty. */
    bytes path; /* absolute, links resolved; or a URL, which is presigned on its way to a worker */
    uint64_t size, modified_ns;
    uint64_t fingerprint; /* file_fingerprint() or object_fingerprint() */
    bytes version;        /* an object's ETag or time */
} stored_file;

static inline bool stored_file_is_object(const stored_file *file)
{
    return file->path.size && path_is_url((const char *)file->path.data);
}

typedef struct range_reader range_reader;

struct range_reader {
    /* Replaces what *text holds, which may be NULL, with `size` bytes from `offset` on, or those up to the
     * end. Refuses a file that is not the one that the master saw. */
    bool (*read)(range_reader *self, const stored_file *file, uint64_t offset, size_t size, buffer **text,
                 failure *why);
    void (*release)(range_reader *self);
    /* See range_reader_expect(). NULL for a storage that answers at once. */
    void (*expect)(range_reader *self, const stored_file *file, uint64_t offset, uint64_t size);
};

/* Says that a range will soon be read, front to back, so that a distant storage can fetch it meanwhile and in
 * long requests. Several may be read in turns. */
static inline void range_reader_expect(range_reader *files, const stored_file *file, uint64_t offset,
                                       uint64_t size)
{
    if (files->expect)
        files->expect(files, file, offset, size);
}

/* What the master needs in order to commit a unit. */
typedef struct {
    uint64_t sent_bytes; /* to the collector */
    bytes part_name;     /* of a part that the unit began */
    uint64_t part_bytes; /* its size, or 0 if later units may add to it */
} unit_receipt;

/* A worker's request to put some parts of a unit's object, which the master fills in. */
typedef struct {
    uint64_t unit;
    uint32_t upload; /* 0 until the master has begun one */
    uint32_t first_part;
    bytes urls; /* each ends in a line feed */
} upload_ticket;

typedef struct output_writer output_writer;

struct output_writer {
    /* Takes over a frame of whole rows. `offset` is its place in a sorted file, or NO_OFFSET. */
    bool (*write)(output_writer *self, uint64_t unit, uint64_t offset, buffer *frame, failure *why);
    /* These two may be NULL. The first adds to the receipt, and the second follows the last unit. */
    bool (*end_unit)(output_writer *self, unit_receipt *receipt, failure *why);
    bool (*close)(output_writer *self, failure *why);
    void (*release)(output_writer *self);
};
