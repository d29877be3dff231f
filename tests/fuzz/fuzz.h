/* What the libFuzzer targets share. */
#pragma once

#include "common/base/bytes.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) require(condition, #condition, __FILE__, __LINE__)

static inline void require(bool holds, const char *condition, const char *file, int line)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
    abort();
}

/* A copy with exactly SLACK_BYTES after it, so that a sanitizer sees any read beyond those. The slack repeats
 * the text, to mislead whatever looks at it. The caller frees it. */
static inline uint8_t *copy_with_junk(span text)
{
    uint8_t *copy = allocate(text.size + SLACK_BYTES, 1);
    for (size_t at = 0; text.size && at < text.size + SLACK_BYTES; at += text.size)
        memcpy(copy + at, text.data, size_min(text.size, text.size + SLACK_BYTES - at));
    return copy;
}

/* The bytes that open an input of each of these targets. The rest of it is the text or the batch. */
typedef struct {
    uint8_t separator, quote, comment;
    uint8_t flags; /* 1: has a comment; 2: more text follows; 128: escapes; between, the quoting rule */
    uint8_t max_rows, cut;
} scanner_choices;

typedef struct {
    uint8_t width, parts; /* each less one */
    uint8_t seed;
} batch_choices;
