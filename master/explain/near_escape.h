/* Finds an unmatched key that would match if its table's backslashes were read as escapes. */
#pragma once

#include "proto/plan/tally.h"

typedef struct {
    size_t table;
    span escaped; /* it lies in the tally; no data if there is none */
    span plain;
} near_escape;

near_escape near_escape_find(const job *plan, size_t join, const join_tally *counts, side from);
