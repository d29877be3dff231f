/* What the scanner asks of an instruction set. */
#pragma once

#include "format/text/scanner.h"

/* Listing stops at the first row end this far on, so that the rows are still in cache when they are used. */
enum { SCANNER_SOFT_BYTES = 24 * 1024 };
enum { FEW_BITS = 4 }; /* of the 64 for a block */

typedef struct {
    const char *name;
    bool (*is_supported)(void);
    /* Both pass regular and irregular rows whose line end is in the text, and stop at any other. */
    void (*list_rows)(const dialect *format, span text, size_t max_rows, scanned_rows *rows);
    uint32_t (*skip_rows)(const dialect *format, span text, uint32_t start);
    uint64_t (*count_lines)(span text);
} scanner_isa;

extern const scanner_isa scanner_avx512, scanner_avx2, scanner_sse2, scanner_neon;
