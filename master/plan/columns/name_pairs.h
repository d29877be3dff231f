/* Pairs the columns of two sides by name, for --merge and for a diff. */
#pragma once

#include "master/plan/columns/name_list.h"

#define NO_PARTNER UINT32_MAX

/* By side. `is_taken` marks the columns that must stay single, and afterwards those that were paired too.
 * Equal names go first, then those that differ only in case or surrounding spaces; repeats pair in order.
 * Returns each left column's right one, or NO_PARTNER. The caller frees it. */
uint32_t *name_pairs_find(const name_list *const lists[2], bool *const is_taken[2]);
