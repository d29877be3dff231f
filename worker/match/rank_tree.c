#include "worker/match/rank_tree.h"

enum { FAN_BITS = 4, FAN = 1 << FAN_BITS };

static size_t nodes_above(size_t count)
{
    return (count + FAN - 1) / FAN;
}

size_t rank_tree_words(size_t count)
{
    return count > FAN ? FAN * nodes_above(count) + rank_tree_words(nodes_above(count)) : FAN;
}

rank_tree rank_tree_start(uint32_t *words, size_t count)
{
    rank_tree tree = {{memset(words, 0xff, rank_tree_words(count) * sizeof *words)}, 1, count};
    for (; count > FAN; count = nodes_above(count))
        tree.levels[tree.height++] = words += FAN * nodes_above(count);
    return tree;
}

ROW_LOOP void rank_tree_rebuild(const rank_tree *tree)
{
    for (size_t level = 1, count = tree->count; level < tree->height; level++) {
        count = nodes_above(count);
        for (size_t node = 0; node < count; node++) {
            const uint32_t *below = tree->levels[level - 1] + FAN * node;
            uint32_t least = NO_RANK;
            for (size_t i = 0; i < FAN; i++)
                least = below[i] < least ? below[i] : least;
            tree->levels[level][node] = least;
        }
    }
}

void rank_tree_lower(const rank_tree *tree, size_t at, uint32_t rank)
{
    for (size_t level = 0; level < tree->height && rank < tree->levels[level][at]; level++, at /= FAN)
        tree->levels[level][at] = rank;
}

/* A bit for each of a node's children that is below the limit. */
ALWAYS_INLINE uint32_t children_below(const uint32_t *children, uint32_t limit)
{
    typedef uint32_t quad __attribute__((vector_size(16), aligned(4), may_alias));
    quad bits = {0};
    for (int i = 0; i < FAN; i += 4)
        bits |= (quad)(*(const quad *)(children + i) < limit) & (quad){1, 2, 4, 8} << i;
    return bits[0] | bits[1] | bits[2] | bits[3];
}

ALWAYS_INLINE uint32_t find(const rank_tree *tree, size_t at, uint32_t limit, bool forwards)
{
    size_t level = 0;
    uint32_t found;
    /* Above the list, the node that was just searched is left out. */
    for (;; at /= FAN) {
        uint32_t own = 1U << at % FAN, others = forwards ? ~(2 * own - 1) : own - 1;
        found = children_below(tree->levels[level] + at / FAN * FAN, limit) & (level ? others : others | own);
        if (found)
            break;
        if (++level == tree->height)
            return NO_RANK;
    }
    for (at = at / FAN * FAN;; at *= FAN) {
        at += (size_t)(forwards ? __builtin_ctz(found) : 31 - __builtin_clz(found));
        if (!level--)
            return (uint32_t)at;
        found = children_below(tree->levels[level] + at * FAN, limit);
    }
}

ROW_LOOP uint32_t rank_tree_previous(const rank_tree *tree, size_t at, uint32_t limit)
{
    return find(tree, at, limit, false);
}

ROW_LOOP uint32_t rank_tree_next(const rank_tree *tree, size_t at, uint32_t limit)
{
    return at < tree->count ? find(tree, at, limit, true) : NO_RANK;
}
