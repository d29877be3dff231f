/* Sorts records in memory by their keys, of which none may be a prefix of another. */
#pragma once

#include "common/base/bytes.h"

typedef struct {
    uint64_t word; /* the sort's own */
    uint32_t key_at, key_size;
} sort_entry;

/* Keys are at `text` + key_at, with SLACK_BYTES after them. `spare` holds `count` entries. */
void key_sort(const uint8_t *text, sort_entry *entries, sort_entry *spare, size_t count);
/* The same for keys that start with a rank (worker/stage/ranking.h). Returns `entries` or `spare`, whichever
 * holds the result. */
sort_entry *key_sort_ranked(const uint8_t *text, sort_entry *entries, sort_entry *spare, size_t count);
