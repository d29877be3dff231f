#include "common/cli/nearest.h"

#include <ctype.h>

enum { LONGEST_NAME_BYTES = 63, SHORTEST_PART_BYTES = 2 };

static bool same_letter(uint8_t a, uint8_t b)
{
    return tolower(a) == tolower(b);
}

/* Counts insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(span a, span b)
{
    uint8_t cost[LONGEST_NAME_BYTES + 1][LONGEST_NAME_BYTES + 1];
    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            size_t best = i + j;
            if (i && j)
                best = size_min(size_min(cost[i - 1][j], cost[i][j - 1]) + 1,
                                (size_t)cost[i - 1][j - 1] + !same_letter(a.data[i - 1], b.data[j - 1]));
            if (i > 1 && j > 1 && same_letter(a.data[i - 1], b.data[j - 2]) &&
                same_letter(a.data[i - 2], b.data[j - 1]))
                best = size_min(best, (size_t)cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a.size][b.size];
}

static bool starts_or_ends(span whole, span part)
{
    if (part.size < SHORTEST_PART_BYTES || part.size > whole.size)
        return false;
    return edit_distance((span){whole.data, part.size}, part) == 0 ||
           edit_distance(span_from(whole, whole.size - part.size), part) == 0;
}

void nearest_offer(nearest *search, span name)
{
    span typed = search->typed;
    if (!name.size || name.size > LONGEST_NAME_BYTES || typed.size > LONGEST_NAME_BYTES)
        return;
    size_t distance = edit_distance(typed, name);
    bool is_near = distance <= (typed.size + 1) / 3 || starts_or_ends(name, typed);
    if (is_near && (!search->best.data || distance < search->distance)) {
        search->best = name;
        search->distance = distance;
    }
}
