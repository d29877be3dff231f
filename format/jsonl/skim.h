/* Shows that a stretch of JSON Lines has no new name, several times faster than reading it would. Every name
 * ends in a quote, and then a colon or a space before one, so only those places are looked at. */
#pragma once

#include "common/base/bytes.h"

/* Zeroed, it is empty. */
typedef struct {
    struct skimmed_name *names;
    size_t count, capacity;
} name_skimmer;

/* Borrows the name, which has SLACK_BYTES after it. */
void skimmer_add(name_skimmer *self, span name);
/* Returns the end of the whole lines from `start` on that can have no other top-level name. */
size_t skimmer_pass(const name_skimmer *self, span text, size_t start);
void skimmer_free(name_skimmer *self);
