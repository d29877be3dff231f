#include "worker/match/axis.h"

#include <stdlib.h>

enum { FEW_ENTRIES = 16, MOST_BINS = 4096, SCANNED_ENTRIES = 3 };

/* Maps heads to bins, keeping their order. */
typedef struct __attribute__((packed, aligned(4), may_alias)) {
    ordinal_head base;
    uint32_t shift;
} scale;

enum { SCALE_WORDS = sizeof(scale) / sizeof(uint32_t) };

/* There are at least two bins. */
static scale scale_for(ordinal_head low, ordinal_head high, size_t bins)
{
    ordinal_head width = high - low;
    int bits = width >> 64 ? 128 - __builtin_clzll((uint64_t)(width >> 64))
                           : 64 - __builtin_clzll((uint64_t)width | 1);
    int spare_bits = bits - (64 - __builtin_clzll(bins));
    uint32_t shift = spare_bits > 0 ? (uint32_t)spare_bits : 0;
    return (scale){low, shift + (width >> shift >= bins)};
}

ALWAYS_INLINE size_t bin_of(scale by, ordinal_head head, size_t bins)
{
    ordinal_head bin = (head - by.base) >> by.shift;
    size_t inside = bin < bins ? (size_t)bin : bins - 1;
    return head < by.base ? 0 : inside;
}

ALWAYS_INLINE void sort_by_insertion(axis_entry *entries, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        axis_entry moving = entries[i];
        size_t at = i;
        for (; at && moving.head < entries[at - 1].head; at--)
            entries[at] = entries[at - 1];
        entries[at] = moving;
    }
}

/* Leaves each entry among fewer than FEW_ENTRIES others that are not yet in order. */
ROW_LOOP static void sort_roughly(axis_entry *entries, size_t count, axis_entry *spare, uint32_t *counts)
{
    ordinal_head low = entries[0].head, high = low;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        ordinal_head head = entries[i].head;
        is_sorted &= head >= high;
        low = head < low ? head : low;
        high = head > high ? head : high;
    }
    if (is_sorted)
        return;
    size_t bins = size_min(count, count > 8 * MOST_BINS ? MOST_BINS / 8 : 8 * MOST_BINS), largest = 0;
    scale by = scale_for(low, high, bins);
    memset(counts, 0, bins * sizeof *counts);
    for (size_t i = 0; i < count; i++)
        counts[(size_t)((entries[i].head - low) >> by.shift)]++;
    for (size_t bin = 0, start = 0; bin < bins; bin++) {
        size_t size = counts[bin];
        largest = size_max(largest, size);
        counts[bin] = (uint32_t)start;
        start += size;
    }
    for (size_t i = 0; i < count; i++)
        spare[counts[(size_t)((entries[i].head - low) >> by.shift)]++] = entries[i];
    memcpy(entries, spare, count * sizeof *entries);
    /* The counts are overwritten from here on, so the bins are found again. */
    for (size_t start = 0, end; largest >= FEW_ENTRIES && start + FEW_ENTRIES <= count; start = end) {
        ordinal_head bin = (entries[start].head - low) >> by.shift;
        end = start + 1;
        while (end < count && (entries[end].head - low) >> by.shift == bin)
            end++;
        if (end - start >= FEW_ENTRIES)
            sort_roughly(entries + start, end - start, spare, counts);
    }
}

void axis_sort_heads(axis_entry *entries, size_t count, axis_entry *spare, uint32_t *counts)
{
    if (count >= FEW_ENTRIES)
        sort_roughly(entries, count, spare, counts);
    sort_by_insertion(entries, count);
}

static int compare_values(const axis *order, const axis_entry *a, const axis_entry *b)
{
    return test_compare(&order->test, record_field_at(order->records + a->place, order->test.build_field),
                        record_field_at(order->records + b->place, order->test.build_field));
}

static int compare_tails(const void *one, const void *other, void *order)
{
    const axis_entry *a = one, *b = other;
    int by_value = compare_values(order, a, b);
    return by_value ? by_value : (a->place > b->place) - (a->place < b->place);
}

void axis_sort(const axis *order, axis_run run, axis_entry *spare)
{
    axis_entry *entries = order->entries + run.first;
    axis_sort_heads(entries, run.count, spare, order->guides + run.first);
    for (size_t start = 0, end = 1; end < run.count; start = end++) {
        if (LIKELY(!test_head_has_tail(&order->test, entries[start].head)))
            continue;
        while (end < run.count && entries[end].head == entries[start].head)
            end++;
        qsort_r(entries + start, end - start, sizeof *entries, compare_tails, (void *)order);
    }
}

static uint64_t precedence_of(const axis *order, const match_rules *rules, const axis_entry *entry)
{
    return match_precedence(rules, record_field_at(order->records + entry->place, rules->position_field));
}

uint32_t axis_keep_picked(const axis *order, axis_run run, const match_rules *rules, axis_entry *spare)
{
    axis_entry *entries = order->entries + run.first;
    uint32_t kept = 1, dropped = 0;
    for (size_t i = 1; i < run.count; i++) {
        axis_entry next = entries[i], *last = &entries[kept - 1];
        if (next.head != last->head ||
            (test_head_has_tail(&order->test, next.head) && compare_values(order, &next, last))) {
            entries[kept++] = next;
        } else if (precedence_of(order, rules, &next) < precedence_of(order, rules, last)) {
            spare[dropped++] = *last;
            *last = next;
        } else {
            spare[dropped++] = next;
        }
    }
    memcpy(entries + kept, spare, dropped * sizeof *entries);
    return kept;
}

/* The guide is its scale, the start of each bin, and the run's end. */
ALWAYS_INLINE size_t guide_bins(axis_run run)
{
    return run.count - SCALE_WORDS - 1;
}

ROW_LOOP void axis_make_guide(const axis *order, axis_run run)
{
    if (run.count < FEW_ENTRIES)
        return;
    const axis_entry *entries = order->entries + run.first;
    /* Open ends and dates such as 9999-12-31 would squeeze all the rest into one bin. */
    ordinal_head low = entries[run.count / 8].head, high = entries[run.count - 1 - run.count / 8].head;
    ordinal_head margin = (high - low) / 2, least = entries[0].head, most = entries[run.count - 1].head;
    size_t bins = guide_bins(run);
    scale by = scale_for(low - least > margin ? low - margin : least,
                         most - high > margin ? high + margin : most, bins);
    *(scale *)(order->guides + run.first) = by;
    uint32_t *starts = memset(order->guides + run.first + SCALE_WORDS, 0, (bins + 1) * sizeof *starts);
    for (size_t i = 0; i < run.count; i++)
        starts[bin_of(by, entries[i].head, bins) + 1]++;
    starts[0] = run.first;
    for (size_t bin = 0; bin < bins; bin++)
        starts[bin + 1] += starts[bin];
}

/* For a bound that heads cannot settle. It gallops, since the end is seldom far. */
static uint32_t find_end_exactly(const axis_search *search, size_t probe, size_t low)
{
    const axis *order = search->axes[probe];
    span value = group_field(search->probes.records, search->test->probe_field)[search->probes.picks[probe]];
    size_t high = low, end = (size_t)search->runs[probe].first + search->runs[probe].count;
    for (size_t step = 1; high < end && test_passes(search->test, axis_value(order, high), value);
         step *= 2) {
        low = high + 1;
        high = size_min(high + step, end);
    }
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (test_passes(search->test, axis_value(order, middle), value))
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)low;
}

/* Probe i's end is `ends[i]`, or up to `widths[i]` entries further on. */
typedef struct {
    ordinal_head limits[GROUP_ROWS];
    uint32_t widths[GROUP_ROWS];
    uint16_t wide[GROUP_ROWS], inexact[GROUP_ROWS];
    size_t wide_count, inexact_count;
} narrowing;

ALWAYS_INLINE void follow_guides(const axis_search *search, narrowing *left, uint32_t *ends)
{
    const match_test test = *search->test;
    const span *values = group_field(search->probes.records, test.probe_field);
    const uint32_t *bins[GROUP_ROWS];
    size_t count = search->probes.count, inexact = 0, wide = 0;
    for (size_t i = 0; i < count; i++) {
        test_bound bound = test_bound_of(&test, values[search->probes.picks[i]]);
        left->limits[i] = bound.limit;
        left->inexact[inexact] = (uint16_t)i;
        inexact += !bound.is_exact;
        __builtin_prefetch(bins[i] = search->axes[i]->guides + search->runs[i].first);
    }
    for (size_t i = 0; i < count; i++) {
        if (search->runs[i].count < FEW_ENTRIES)
            continue;
        bins[i] +=
            SCALE_WORDS + bin_of(*(const scale *)bins[i], left->limits[i], guide_bins(search->runs[i]));
        __builtin_prefetch(bins[i]);
    }
    for (size_t i = 0; i < count; i++) {
        axis_run part = search->runs[i];
        if (part.count >= FEW_ENTRIES)
            part = (axis_run){bins[i][0], bins[i][1] - bins[i][0]};
        bool is_wide = part.count > SCANNED_ENTRIES;
        const axis_entry *next = search->axes[i]->entries + part.first + (is_wide ? part.count / 2 : 0);
        /* Callers go on to the entry before the end. */
        __builtin_prefetch((const uint8_t *)next - sizeof(uint64_t));
        __builtin_prefetch((const uint8_t *)next + sizeof *next * (is_wide ? 1 : part.count | !part.count) -
                           1);
        ends[i] = part.first;
        left->widths[i] = part.count;
        left->wide[wide] = (uint16_t)i;
        wide += is_wide;
    }
    left->wide_count = wide;
    left->inexact_count = inexact;
}

/* Searches advance together and without branches, so that their cache misses overlap. */
ROW_LOOP void axis_find_ends(const axis_search *search, uint32_t *ends)
{
    narrowing left;
    follow_guides(search, &left, ends);
    for (size_t count = left.wide_count, wide = 0; count; count = wide, wide = 0) {
        for (size_t k = 0; k < count; k++) {
            uint16_t i = left.wide[k];
            const axis_entry *entries = search->axes[i]->entries;
            uint32_t half = left.widths[i] / 2;
            ends[i] += half & -(uint32_t)(entries[ends[i] + half].head < left.limits[i]);
            left.widths[i] -= half;
            __builtin_prefetch(entries + ends[i] + left.widths[i] / 2);
            left.wide[wide] = i;
            wide += left.widths[i] > SCANNED_ENTRIES;
        }
    }
    for (size_t i = 0, count = search->probes.count; i < count; i++) {
        const axis_entry *entries = search->axes[i]->entries + ends[i];
        uint32_t passing = 0;
        /* It reads no further than it must, which may be no further than was prefetched. */
        for (size_t k = 0, width = left.widths[i]; k < SCANNED_ENTRIES; k++)
            passing += (k < width) & (entries[k & -(size_t)(k < width)].head < left.limits[i]);
        ends[i] += passing;
    }
    for (size_t k = 0; k < left.inexact_count; k++)
        ends[left.inexact[k]] = find_end_exactly(search, left.inexact[k], ends[left.inexact[k]]);
}
