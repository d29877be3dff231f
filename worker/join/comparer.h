/* The matcher of joins with conditions. The hash table finds a key, and a match_index its records that pass.
 */
#pragma once

#include "worker/join/probe.h"

/* Makes null the records that lack a compared value, but for one end of an interval. */
void comparer_find_nulls(const joiner *self, side which, group *records);

/* As probe_build(), probe_records() and probe_tail(). */
bool comparer_build(joiner *self, side which, hash_table *table, span records, uint64_t count, void *buckets);
bool comparer_probe(joiner *self, const probing *with, selection records);
bool comparer_tail(joiner *self, side build, const hash_table *table);

/* For tables of one key, which the probes have too. `ranges` is indexed as the group is, or NULL if there is
 * one table. A copy pairs, but is not counted or given alone. */
bool comparer_probe_ranges(joiner *self, const hash_table *tables, const uint16_t *ranges, selection records,
                           bool are_copies);
/* Only lists what a pick would take in such a table, as match_index_next_pairs() does. */
size_t comparer_list_picks(const joiner *self, const hash_table *table, selection records, uint16_t *rows,
                           const uint8_t **keys);
