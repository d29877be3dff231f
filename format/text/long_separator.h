/* A stream that rewrites text whose separator is several bytes, or any run of spaces, as CSV with the same
 * lines. So the scanner needs to know only separators of one byte. */
#pragma once

#include "format/text/row.h"
#include "storage/byte_stream.h"

enum { MAX_SEPARATOR_BYTES = 8 };

/* Zeroed, it is none. */
typedef struct {
    uint8_t text[MAX_SEPARATOR_BYTES], size;
    bool is_spaces; /* then `text` is one space */
} long_separator;

typedef struct {
    long_separator separator;
    dialect marks;            /* for its quote, escape and comment */
    bool escapes_only_quotes; /* as R writes them: any other backslash is data */
} long_dialect;

/* What the stream gives. */
dialect long_separator_result(const long_dialect *format);
/* Takes over `below`, whose next byte is on `line`. */
byte_stream *long_separator_open(byte_stream *below, const long_dialect *format, size_t row_limit_bytes,
                                 uint64_t line);
