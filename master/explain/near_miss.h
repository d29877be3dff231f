/* Finds unmatched keys that would match under --ignore-case, --normalize, --trim or --numeric. */
#pragma once

#include "proto/plan/tally.h"

/* A set of those options has a bit for each, in that order. */
enum { NEAR_MISS_OPTIONS = 4, NEAR_MISS_SETS = 1 << NEAR_MISS_OPTIONS };

typedef struct {
    uint64_t rows;   /* about how many unmatched rows would match; 0 if none was seen */
    side from;       /* whose rows those are: the side that has more of them */
    span example[2]; /* keys, by side, which lie in the tally */
} near_miss;

/* Fills found[set] for each set of options, from the keys that need that set and no smaller one. */
void near_miss_find(const key_rules *rules, const join_plan *plan, const join_tally *counts,
                    near_miss found[NEAR_MISS_SETS]);

/* Appends the options as they are typed. */
void near_miss_describe(unsigned set, bytes *to);
