/* A misfit stands in a row for a value that the output cannot hold, after a byte that the format never has
 * there. Only the encoder fails on it, so a value that is never written fails no job, under any plan. */
#pragma once

#include "format/layout.h"

typedef enum { MISFIT_TYPE, MISFIT_ENCODING, MISFIT_BINARY, MISFIT_SIZE } misfit_cause;

enum { MISFIT_BYTES = 80 };

/* Writes at most MISFIT_BYTES, and returns their end. */
uint8_t *misfit_put(misfit_cause cause, size_t column, span text, uint8_t *to);
/* Takes any bytes that have SLACK_BYTES after them, and returns false. */
bool misfit_fail(const output_format *output, const uint8_t *misfit, failure *why);
