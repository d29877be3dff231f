/* Finds the best of a list's items up to some place whose rank is below some limit, without visiting them
 * all.
 *
 * An item can be the answer only from its own place until a better one comes whose rank is no higher. That
 * stretch is filed under its roundest place, as in an interval tree. Items filed together are a staircase:
 * the better, the higher its rank. So a question is one binary search for each bit of its place. */
#pragma once

#include "worker/match/rank_tree.h"

typedef struct {
    uint32_t rank, standing; /* its place among all items, the best first */
} stair;

typedef struct {
    size_t count;
    uint32_t *starts; /* of the stairs filed under each place, counted from 1 */
    stair *stairs;
    rank_tree places; /* of each stair's item */
} staircases;

size_t staircases_words(size_t count);
/* `best_first` lists the places of all `count` items, and `scratch` has room for as many. */
staircases staircases_build(uint32_t *words, const uint32_t *ranks, const uint32_t *best_first, size_t count,
                            uint32_t *scratch);
/* The place of the best item before `end`, or NO_RANK. */
uint32_t staircases_find(const staircases *all, uint32_t end, uint32_t limit);
