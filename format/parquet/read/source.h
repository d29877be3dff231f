/* Where one thread's pages come from, and the memory that it may hold them in. */
#pragma once

#include "common/base/arena.h"
#include "storage/scratch.h"
#include "storage/storage.h"

/* All is borrowed but `zstd`. A failure's text has the cause, and the reader adds the place. */
typedef struct {
    range_reader *files;
    const stored_file *file;
    span text;             /* if it has data, it stands for the file */
    scratch_file *scratch; /* may be NULL if the memory has no limit */
    size_t memory_bytes, held_bytes;
    size_t window_bytes; /* for each stretch that is read a piece at a time */
    size_t ahead_bytes;  /* to read beyond a page, where each read is slow */
    size_t value_limit_bytes;
    long_row_permit *permit;
    struct ZSTD_DCtx_s *zstd;
    failure *why;
} page_source;

/* Returns false. */
bool source_fail(page_source *source, const char *cause);
bool source_fail_long_value(page_source *source);

/* Whether `block`, which may be NULL, can be made to hold `size` bytes within the memory. */
bool source_has_room(const page_source *source, const buffer *block, size_t size);
/* Makes it hold them, room or not, and empties it. */
uint8_t *source_reserve(page_source *source, buffer **block, size_t size);
void source_release(page_source *source, buffer **block);

/* The piece of the file that was last read. */
typedef struct {
    buffer *block;
    uint64_t offset;
} stored_window;

/* Gives `size` bytes, and reads up to `ahead` more if it must read at all. They last until the next call. */
bool source_fetch(page_source *source, stored_window *window, uint64_t offset, size_t size, size_t ahead,
                  span *got);
