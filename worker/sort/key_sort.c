/* A radix sort from the most significant bit that differs, on eight bytes of the keys at a time. */
#include "worker/sort/key_sort.h"

#include "common/key/splitters.h"
#include "worker/stage/ranking.h"

enum { FEW_ENTRIES = 16, DIGIT_BITS = 12, DIGIT_PIECES = 3 };
enum { RANK_DIGITS = 8192, POSITION_BITS = 51 }; /* together they fill a word */

typedef struct {
    const uint8_t *text;
    sort_entry *spare;
} sorting;

/* False if every key ends before `depth`. */
ALWAYS_INLINE bool load_words(const uint8_t *text, sort_entry *entries, size_t count, size_t depth)
{
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        entries[i].word = key_word((span){text + entries[i].key_at, entries[i].key_size}, depth);
        any |= entries[i].key_size > depth;
    }
    return any;
}

/* Both write the entries to `spare` in groups that are in order, and return the groups' count. `ends` gets
 * the end of each. */
ALWAYS_INLINE size_t group_by_rank(const sort_entry *entries, sort_entry *spare, size_t count, uint32_t *ends)
{
    /* Counting the smaller words takes more steps than insertion, but they are vector steps with no branch.
     */
    uint64_t ranks[FEW_ENTRIES] = {0}, words[FEW_ENTRIES] = {0};
    for (size_t i = 0; i < count; i++)
        words[i] = entries[i].word;
    for (size_t other = 0; other < count; other++) {
#pragma GCC unroll 1
        for (size_t i = 0; i < FEW_ENTRIES; i++)
            ranks[i] += words[other] < words[i];
    }
    uint8_t taken[FEW_ENTRIES] = {0}, ties = 0;
    for (size_t i = 0; i < count; i++) {
        ties |= taken[ranks[i]];
        spare[ranks[i] + taken[ranks[i]]++] = entries[i];
    }
    size_t groups = ties ? 0 : count;
    for (uint32_t at = 0; ties && at < count; at += taken[at])
        ends[groups++] = at + taken[at];
    return groups;
}

/* The bits that vary in the first few bytes that do. Text varies in few bits of each byte. */
typedef struct {
    uint8_t shifts[DIGIT_PIECES];
    uint32_t masks[DIGIT_PIECES];
    int bits;
} digit_plan;

static digit_plan plan_digit(uint64_t differing, int bits)
{
    digit_plan plan = {.bits = bits};
    for (int piece = 0; piece < DIGIT_PIECES && differing && bits; piece++) {
        int top = 64 - __builtin_clzll(differing), low = (top - 1) / 8 * 8;
        int width = top - low < bits ? top - low : bits;
        bits -= width;
        plan.shifts[piece] = (uint8_t)((top - width - bits) & 63);
        plan.masks[piece] = ((1U << width) - 1) << bits;
        differing &= ((uint64_t)1 << low) - 1;
    }
    return plan;
}

ALWAYS_INLINE uint32_t digit_of(digit_plan plan, uint64_t word)
{
    uint32_t digit = 0;
    for (int piece = 0; piece < DIGIT_PIECES; piece++)
        digit |=
            (uint32_t)(word >> plan.shifts[piece] | word << (-plan.shifts[piece] & 63)) & plan.masks[piece];
    return digit;
}

ALWAYS_INLINE size_t group_by_digit(const sort_entry *entries, sort_entry *spare, size_t count,
                                    uint64_t differing, uint32_t *ends)
{
    digit_plan plan = plan_digit(differing, (int)size_min(64 - (size_t)__builtin_clzll(count), DIGIT_BITS));
    size_t digits = (size_t)1 << plan.bits, groups = 0;
    uint32_t *next = memset(ends, 0, digits * sizeof *ends), at = 0;
    for (size_t i = 0; i < count; i++)
        next[digit_of(plan, entries[i].word)]++;
    for (size_t digit = 0; digit < digits; digit++) {
        uint32_t size = next[digit];
        next[digit] = at;
        at += size;
    }
    for (size_t i = 0; i < count; i++)
        spare[next[digit_of(plan, entries[i].word)]++] = entries[i];
    for (uint32_t digit = 0, last = 0; digit < digits; digit++) {
        uint32_t end = ends[groups] = next[digit];
        groups += end != last;
        last = end;
    }
    return groups;
}

/* Recurses on all groups but the largest, so the depth is logarithmic whatever the keys. */
ROW_LOOP static void sort_from(const sorting *job, sort_entry *entries, size_t count, size_t depth)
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
        uint32_t ends[1 << DIGIT_BITS], start = 0, largest_start = 0, largest = 0;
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

/* Rows are kept nearly in the order of their positions, so a stable pass by rank leaves most of them sorted.
 */
ROW_LOOP sort_entry *key_sort_ranked(const uint8_t *text, sort_entry *entries, sort_entry *spare,
                                     size_t count)
{
    uint32_t low = UINT32_MAX, high = 0, shift = 0, ends[RANK_DIGITS];
    for (size_t i = 0; i < count; i++) {
        uint32_t rank = ranked_key_rank(text + entries[i].key_at);
        entries[i].word = rank;
        low = rank < low ? rank : low;
        high = rank > high ? rank : high;
    }
    if (count < 2)
        return entries;
    while ((high - low) >> shift >= RANK_DIGITS)
        shift++;
    size_t digits = ((high - low) >> shift) + 1;
    memset(ends, 0, digits * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[(entries[i].word - low) >> shift]++;
    for (uint32_t digit = 0, at = 0; digit < digits; digit++) {
        at += ends[digit];
        ends[digit] = at - ends[digit];
    }
    for (size_t i = 0; i < count; i++) {
        sort_entry entry = entries[i];
        uint64_t rank = entry.word - low;
        /* Words that do not rise get their digit sorted in full. */
        entry.word = rank << POSITION_BITS |
                     size_min(ranked_key_position(text + entry.key_at), ((uint64_t)1 << POSITION_BITS) - 1);
        entry.word = shift ? 0 : entry.word;
        spare[ends[rank >> shift]++] = entry;
    }
    for (size_t i = 1; i < count; i++) {
        if (LIKELY(spare[i - 1].word < spare[i].word))
            continue;
        size_t digit = (ranked_key_rank(text + spare[i].key_at) - low) >> shift;
        size_t start = digit ? ends[digit - 1] : 0;
        key_sort(text, spare + start, entries, ends[digit] - start);
        i = ends[digit]; /* the next digit's first, which is in order whatever the words now say */
    }
    return spare;
}
