#include "worker/match/staircases.h"

/* The number above `after` and up to `last` that has most trailing zeros. */
static uint32_t roundest(uint32_t after, uint32_t last)
{
    return last & ~0U << (31 - __builtin_clz(after ^ last));
}

/* Gives the place that each item is filed under, or 0 if it is never the answer. */
static void file_items(const uint32_t *ranks, const uint32_t *best_first, size_t count, uint32_t *tree_words,
                       uint32_t *filed)
{
    rank_tree better = rank_tree_start(tree_words, count);
    for (size_t standing = 0; standing < count; standing++) {
        uint32_t place = best_first[standing], limit = ranks[place] + 1;
        filed[standing] = 0;
        if (rank_tree_previous(&better, place, limit) != NO_RANK)
            continue;
        filed[standing] = roundest(place, (uint32_t)size_min(rank_tree_next(&better, place, limit), count));
        rank_tree_lower(&better, place, ranks[place]);
    }
}

size_t staircases_words(size_t count)
{
    return rank_tree_words(count) + count + 3 + count * sizeof(stair) / sizeof(uint32_t);
}

staircases staircases_build(uint32_t *words, const uint32_t *ranks, const uint32_t *best_first, size_t count,
                            uint32_t *scratch)
{
    size_t tree_words = rank_tree_words(count), start_words = count + 3;
    staircases all = {.count = count};
    uint32_t *filed = scratch;
    file_items(ranks, best_first, count, words, filed);
    all.places = rank_tree_start(words, count);
    all.starts = memset(words + tree_words, 0, start_words * sizeof(uint32_t));
    all.stairs = (stair *)(all.starts + start_words);
    /* A counting sort, which leaves each start one place lower than it counts it. */
    for (size_t standing = 0; standing < count; standing++)
        all.starts[filed[standing] + 2]++;
    for (size_t place = 1; place < start_words; place++)
        all.starts[place] += all.starts[place - 1];
    for (uint32_t standing = 0; standing < count; standing++) {
        uint32_t at = all.starts[filed[standing] + 1]++;
        all.stairs[at] = (stair){ranks[best_first[standing]], standing};
        all.places.levels[0][at] = best_first[standing];
    }
    rank_tree_rebuild(&all.places);
    return all;
}

uint32_t staircases_find(const staircases *all, uint32_t end, uint32_t limit)
{
    uint32_t best = NO_RANK;
    for (size_t bit = end & -end; bit && bit <= all->count; bit *= 2) {
        size_t place = (end & ~(2 * bit - 1)) | bit;
        if (place > all->count)
            continue;
        uint32_t low = all->starts[place], last = all->starts[place + 1];
        if (low == last || all->stairs[last - 1].rank >= limit)
            continue;
        for (uint32_t high = last - 1; low < high;) {
            uint32_t middle = (low + high) / 2;
            if (all->stairs[middle].rank < limit)
                high = middle;
            else
                low = middle + 1;
        }
        uint32_t found = all->places.levels[0][low] < end ? low : rank_tree_next(&all->places, low, end);
        if (found < last && (best == NO_RANK || all->stairs[found].standing < all->stairs[best].standing))
            best = found;
    }
    return best == NO_RANK ? NO_RANK : all->places.levels[0][best];
}
