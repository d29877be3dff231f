/* Records in the order of one test's values, in runs that are each sorted alone.
 *
 * A long run has a guide: a table from a head's leading bits to the entries that start with them. Evenly
 * spread values are then found in two reads, and others by halving what the guide leaves. */
#pragma once

#include "worker/match/rules.h"

typedef struct __attribute__((packed, aligned(8))) {
    ordinal_head head; /* from test_head() */
    uint32_t place;    /* of its record's key */
    uint32_t note;     /* the owner's */
} axis_entry;

typedef struct {
    match_test test;
    const uint8_t *records;
    axis_entry *entries; /* with AXIS_SLACK more after the last */
    uint32_t *guides;    /* as many; a run's guide lies where its entries do */
} axis;

enum { AXIS_SLACK = 4 };

typedef struct {
    uint32_t first, count;
} axis_run;

ALWAYS_INLINE span axis_value(const axis *order, size_t entry)
{
    return record_field_at(order->records + order->entries[entry].place, order->test.build_field);
}

/* By head alone. `spare` and `counts` have room for as many items. */
void axis_sort_heads(axis_entry *entries, size_t count, axis_entry *spare, uint32_t *counts);
/* The same records always come out in the same order. `spare` has room for the run. */
void axis_sort(const axis *order, axis_run run, axis_entry *spare);
/* Of each value in a sorted run, keeps the row that a pick would take. Moves the rest after those, and
 * returns how many it kept. */
uint32_t axis_keep_picked(const axis *order, axis_run run, const match_rules *rules, axis_entry *spare);
void axis_make_guide(const axis *order, axis_run run);

/* Probe i is looked for in `runs[i]` of `axes[i]`. */
typedef struct {
    const match_test *test; /* for the bounds; its order is that of the axes */
    const axis *const *axes;
    const axis_run *runs;
    selection probes;
} axis_search;

/* Gives each probe the end of the entries that pass. */
void axis_find_ends(const axis_search *search, uint32_t *ends);
