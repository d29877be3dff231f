/* A list of numbers under a tree of their minimums, which finds the nearest one below a limit. */
#pragma once

#include "common/base/bytes.h"

enum { RANK_TREE_LEVELS = 8 };
#define NO_RANK UINT32_MAX

typedef struct {
    uint32_t *levels[RANK_TREE_LEVELS]; /* the first is the list */
    size_t height, count;
} rank_tree;

size_t rank_tree_words(size_t count);
/* Lays it out in `words`, with every number NO_RANK. */
rank_tree rank_tree_start(uint32_t *words, size_t count);
/* Call it after writing to the list directly. */
void rank_tree_rebuild(const rank_tree *tree);
void rank_tree_lower(const rank_tree *tree, size_t at, uint32_t rank);

/* The nearest place before or after `at`, that one included, whose number is below the limit; or NO_RANK. */
uint32_t rank_tree_previous(const rank_tree *tree, size_t at, uint32_t limit);
uint32_t rank_tree_next(const rank_tree *tree, size_t at, uint32_t limit);
