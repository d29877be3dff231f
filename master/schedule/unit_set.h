/* A set of units, each named by its phase and number. Zeroed, it is empty.
 *
 * A unit also covers the numbers up to the next one's, as a chunk covers its bytes. Neighbours with one
 * holder merge, so a set that has only one stays small however many chunks there are. */
#pragma once

#include "common/base/bytes.h"

typedef struct {
    struct unit_run *runs; /* in order */
    size_t count;
} unit_set;

bool unit_set_has(const unit_set *set, size_t phase, uint64_t unit);
/* No number from `unit` to `unit + extent` is in the set yet. */
void unit_set_add(unit_set *set, size_t phase, uint64_t unit, uint64_t extent, size_t holder);
void unit_set_remove_all(unit_set *set, size_t holder);
void unit_set_free(unit_set *set);
