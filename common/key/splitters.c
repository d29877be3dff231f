#include "common/key/splitters.h"

#include <stdlib.h>

enum { SEARCHES_AT_ONCE = 8 };

struct splitters {
    bytes *keys; /* range i + 1 starts at key i */
    size_t count;
    size_t shared_bytes; /* that all of them start with */
    uint64_t *words;     /* key_word() after those, padded with the largest to `word_count` */
    size_t word_count;   /* a power of two above `count` */
};

splitters *splitters_new(span *keys, size_t count, size_t ranges)
{
    splitters *bounds = allocate(1, sizeof *bounds);
    if (count && ranges > 1)
        qsort(keys, count, sizeof *keys, span_order);
    for (size_t range = 1, last = 0; count && range < ranges; range++) {
        size_t pick = range * count / ranges;
        if (pick < last)
            continue;
        /* A key that fills more than its share ends a range. */
        while (pick < count && span_equal(keys[pick], keys[last]))
            pick++;
        if (pick < count)
            APPEND(bounds->keys, bounds->count) = bytes_copy(keys[pick]);
        last = pick;
    }
    if (bounds->count) {
        const bytes *low = &bounds->keys[0], *high = &bounds->keys[bounds->count - 1];
        while (bounds->shared_bytes < size_min(low->size, high->size) &&
               low->data[bounds->shared_bytes] == high->data[bounds->shared_bytes])
            bounds->shared_bytes++;
    }
    for (bounds->word_count = 1; bounds->word_count <= bounds->count;)
        bounds->word_count *= 2;
    bounds->words = allocate(bounds->word_count, sizeof *bounds->words);
    for (size_t i = 0; i < bounds->word_count; i++)
        bounds->words[i] =
            i < bounds->count ? key_word(bytes_span(&bounds->keys[i]), bounds->shared_bytes) : UINT64_MAX;
    return bounds;
}

splitters *splitters_from_sample(const sample *keys, size_t ranges)
{
    size_t count;
    span *list = sample_list(keys, &count);
    splitters *bounds = splitters_new(list, count, ranges);
    free(list);
    return bounds;
}

void splitters_free(splitters *bounds)
{
    if (!bounds)
        return;
    bytes_list_free(bounds->keys, bounds->count);
    free(bounds->words);
    free(bounds);
}

/* The first range from `low` on that ends after the key. It gallops, since that is seldom far. */
static size_t search_whole_keys(const splitters *bounds, span key, size_t low)
{
    size_t high = low;
    for (size_t step = 1; high < bounds->count && span_compare(bytes_span(&bounds->keys[high]), key) <= 0;
         step *= 2) {
        low = high + 1;
        high = size_min(high + step, bounds->count);
    }
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (span_compare(bytes_span(&bounds->keys[middle]), key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

ALWAYS_INLINE void find_some(const splitters *bounds, const span *keys, size_t count, uint16_t *ranges)
{
    uint64_t words[SEARCHES_AT_ONCE] = {0};
    size_t found[SEARCHES_AT_ONCE] = {0}, shared = bounds->shared_bytes;
    for (size_t i = 0; i < count; i++)
        words[i] = key_word(keys[i], shared);
    /* Searches advance together and without branches, so that their loads overlap. */
    for (size_t step = bounds->word_count / 2; step; step /= 2) {
        const uint64_t *middles = bounds->words + step - 1;
#pragma GCC unroll 8
        for (size_t i = 0; i < SEARCHES_AT_ONCE; i++) {
            size_t further = step & (0 - (size_t)(middles[found[i]] < words[i]));
            __asm__("" : "+r"(further)); /* or the compiler gathers with vectors, at half the speed */
            found[i] += further;
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (shared && (keys[i].size < shared || memcmp(keys[i].data, bounds->keys[0].data, shared) != 0))
            found[i] = span_compare(keys[i], bytes_span(&bounds->keys[0])) < 0 ? 0 : bounds->count;
        else if (UNLIKELY(bounds->words[found[i]] == words[i]))
            found[i] = search_whole_keys(bounds, keys[i], found[i]);
        ranges[i] = (uint16_t)found[i];
    }
}

void splitters_find(const splitters *bounds, const span *keys, size_t count, uint16_t *ranges)
{
    for (size_t at = 0; at < count; at += SEARCHES_AT_ONCE)
        find_some(bounds, keys + at, size_min(count - at, SEARCHES_AT_ONCE), ranges + at);
}
