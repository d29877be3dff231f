/* A radix sort from the most significant bit that differs, on eight bytes of the keys at a time. */
#include "worker/key_sort.h"

#include "common/splitters.h"

enum { FEW_ENTRIES = 24, DIGITS = 256 };

typedef struct {
    const uint8_t *text;
    sort_entry *spare;
} sorting;

/* False if every key ends before `depth`. */
static bool load_words(const uint8_t *text, sort_entry *entries, size_t count, size_t depth)
{
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        entries[i].word = key_word((span){text + entries[i].key_at, entries[i].key_size}, depth);
        any |= entries[i].key_size > depth;
    }
    return any;
}

/* Both leave the entries in groups that are in order, and give the end of each. They return the groups'
 * count. */
static size_t group_by_rank(sort_entry *entries, sort_entry *spare, size_t count, uint32_t *ends)
{
    /* Counting the smaller words takes more steps than insertion, but has no branch to mispredict. */
    uint8_t taken[FEW_ENTRIES] = {0};
    for (size_t i = 0; i < count; i++) {
        size_t rank = 0;
        for (size_t other = 0; other < count; other++)
            rank += entries[other].word < entries[i].word;
        spare[rank + taken[rank]++] = entries[i];
    }
    size_t groups = 0;
    for (uint32_t at = 0; at < count; at += taken[at])
        ends[groups++] = at + taken[at];
    return groups;
}

static size_t group_by_digit(sort_entry *entries, sort_entry *spare, size_t count, uint64_t differing,
                             uint32_t *ends)
{
    int top = 63 - __builtin_clzll(differing), shift = top > 7 ? top - 7 : 0;
    uint32_t next[DIGITS] = {0}, at = 0;
    for (size_t i = 0; i < count; i++)
        next[(uint8_t)(entries[i].word >> shift)]++;
    size_t groups = 0;
    for (size_t digit = 0; digit < DIGITS; digit++) {
        uint32_t size = next[digit];
        next[digit] = at;
        ends[groups] = at += size;
        groups += size != 0;
    }
    for (size_t i = 0; i < count; i++)
        spare[next[(uint8_t)(entries[i].word >> shift)]++] = entries[i];
    return groups;
}

/* Recurses on all groups but the largest, so the depth is logarithmic whatever the keys. */
static void sort_from(const sorting *job, sort_entry *entries, size_t count, size_t depth)
{
    while (count > 1) {
        uint64_t differing = 0;
        for (size_t i = 1; i < count; i++)
            differing |= entries[i].word ^ entries[0].word;
        if (!differing) {
            depth += 8;
            if (!load_words(job->text, entries, count, depth))
                return;
            continue;
        }
        uint32_t ends[DIGITS + 1], start = 0, largest_start = 0, largest = 0;
        size_t groups = count <= FEW_ENTRIES ? group_by_rank(entries, job->spare, count, ends)
                                             : group_by_digit(entries, job->spare, count, differing, ends);
        memcpy(entries, job->spare, count * sizeof *entries);
        if (groups == count)
            return;
        for (size_t i = 0; i < groups; start = ends[i++]) {
            uint32_t from = start, size = ends[i] - start;
            if (size > largest) {
                from = largest_start;
                size = largest;
                largest_start = start;
                largest = ends[i] - start;
            }
            if (size > 1)
                sort_from(job, entries + from, size, depth);
        }
        entries += largest_start;
        count = largest;
    }
}

void key_sort(const uint8_t *text, sort_entry *entries, sort_entry *spare, size_t count)
{
    load_words(text, entries, count, 0);
    sort_from(&(sorting){text, spare}, entries, count, 0);
}
