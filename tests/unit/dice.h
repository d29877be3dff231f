/* Seeded choices for property tests. */
#pragma once

#include "common/base/bytes.h"

/* A number below `sides`. The state starts as any seed. */
static inline size_t dice_roll(uint64_t *state, size_t sides)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    uint64_t mixed = (*state ^ *state >> 32) * 0x9e3779b97f4a7c15U;
    return (size_t)(mixed >> 32) % sides;
}

#define DICE_PICK(state, array) ((array)[dice_roll((state), COUNT_OF(array))])
