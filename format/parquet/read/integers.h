/* Decodes Parquet's two packings of integers: runs mixed with packed bits, and packed differences. */
#pragma once

#include "format/parquet/read/cursor.h"

typedef struct {
    page_cursor cursor;
    unsigned width, bit; /* the next packed value starts `bit` bits into the cursor's byte */
    uint64_t run_left;
    bool is_packed;
    uint32_t repeated;
} hybrid_decoder;

/* `width` is at most 32. */
void hybrid_open(hybrid_decoder *decoder, page_source *source, page_bytes page, unsigned width);
/* For bits with no runs, as plain booleans are. */
void hybrid_open_bits(hybrid_decoder *decoder, page_source *source, page_bytes page);
bool hybrid_read(hybrid_decoder *decoder, uint32_t *values, size_t count);

/* Passes `count` values if they are known to be all `value`. */
static inline bool hybrid_pass_run(hybrid_decoder *decoder, uint32_t value, size_t count)
{
    bool is_run = !decoder->is_packed && decoder->repeated == value && decoder->run_left >= count;
    decoder->run_left -= is_run ? count : 0;
    return is_run;
}

enum { MOST_MINIBLOCKS = 128 };

typedef struct {
    page_cursor cursor;
    uint64_t left, last, least_delta;
    bool is_at_first;
    uint32_t miniblock_values, miniblock_left;
    unsigned miniblocks, next_miniblock, width, bit;
    uint8_t widths[MOST_MINIBLOCKS];
} delta_decoder;

bool delta_open(delta_decoder *decoder, page_source *source, page_bytes page);
/* Of a 32-bit column, only the low half of each value means anything. */
bool delta_read(delta_decoder *decoder, uint64_t *values, size_t count);
/* Opens it, and moves `page` on to what follows its last value. */
bool delta_open_first(delta_decoder *decoder, page_source *source, page_bytes *page);
