#include "master/unit_set.h"

#include <stdlib.h>

typedef struct unit_name {
    uint64_t unit, phase_from_one; /* 0 in an empty slot */
} unit_name;

static unit_name *slot_for(const unit_set *set, unit_name name)
{
    uint64_t hash = (name.unit + (name.phase_from_one << 32)) * 0x9e3779b97f4a7c15U;
    for (size_t at = (size_t)(hash >> 32 ^ hash >> 48);; at++) {
        unit_name *slot = &set->slots[at & (set->capacity - 1)];
        if (!slot->phase_from_one || (slot->unit == name.unit && slot->phase_from_one == name.phase_from_one))
            return slot;
    }
}

bool unit_set_has(const unit_set *set, size_t phase, uint64_t unit)
{
    return set->count && slot_for(set, (unit_name){unit, phase + 1})->phase_from_one;
}

void unit_set_add(unit_set *set, size_t phase, uint64_t unit)
{
    if (2 * set->count >= set->capacity) {
        unit_set old = *set;
        set->capacity = size_max(2 * old.capacity, 64);
        set->slots = allocate(set->capacity, sizeof *set->slots);
        for (size_t i = 0; i < old.capacity; i++)
            if (old.slots[i].phase_from_one)
                *slot_for(set, old.slots[i]) = old.slots[i];
        free(old.slots);
    }
    unit_name name = {unit, phase + 1}, *slot = slot_for(set, name);
    set->count += !slot->phase_from_one;
    *slot = name;
}

void unit_set_free(unit_set *set)
{
    free(set->slots);
    *set = (unit_set){0};
}
