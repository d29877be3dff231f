/* Finds the pairs of a diff that differ, names the columns in which they do, and counts those. */
#pragma once

#include "worker/join/shape_writer.h"
#include "worker/stage/context.h"

/* One thread's. Zeroed, it is ready. */
typedef struct {
    uint16_t picks[2][GROUP_ROWS];
    span changed[GROUP_ROWS];
    bytes written; /* what `changed` points into */
    bytes names;   /* of one pair */
    uint32_t *ends[2];
    arena scratch;
} differ;

/* Looks at one or more of the first pairs, and returns at how many. `changed` gets those that differ, and
 * lasts until the next call. */
size_t differ_find(differ *self, stage_context *context, const pairing *rows, pairing *changed);
void differ_free(differ *self); /* it can still be used */
