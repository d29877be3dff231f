/* A set of units, each named by its phase and number. Zeroed, it is empty. */
#pragma once

#include "common/bytes.h"

typedef struct {
    struct unit_name *slots;
    size_t count, capacity;
} unit_set;

bool unit_set_has(const unit_set *set, size_t phase, uint64_t unit);
void unit_set_add(unit_set *set, size_t phase, uint64_t unit);
void unit_set_free(unit_set *set);
