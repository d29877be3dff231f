/* Finds the name that someone probably meant. */
#pragma once

#include "common/base/bytes.h"

/* Zeroed but for `typed`, it has seen no name. */
typedef struct {
    span typed;
    span best; /* `data` is NULL until a name was near enough */
    size_t distance;
} nearest;

/* The name must outlive the search. Of equally near ones the first is kept. */
void nearest_offer(nearest *search, span name);
