/* Why a join gave more rows than its left side had. */
#pragma once

#include "master/explain/explain.h"

typedef struct {
    span key; /* points into the outcome; no `data` if it is not known */
    uint64_t rows;
    const char *how_sure; /* "", "about " or "at least " */
} repeated_key;

/* Whether some left row was paired more than once, and the result outgrew the left side. */
bool growth_is_seen(const job *plan, const outcome *result, size_t join);
/* Among the right keys that matched. */
repeated_key growth_most_repeated(const job *plan, const outcome *result, size_t join);
