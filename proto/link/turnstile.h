/* A window of credit lets one payload of any size through, so many senders could each bring their receiver a
 * very long row at once. A sender of such a payload therefore first sends the same message with none, and
 * waits for a credit of CREDIT_TURN. The receiver gives one turn at a time. */
#pragma once

#include "proto/plan/job.h"

#define CREDIT_TURN UINT64_MAX
#define NOBODY SIZE_MAX

/* Larger payloads need a turn. */
static inline size_t turnstile_threshold(const job *plan, size_t members)
{
    return members > 2 ? plan->frame_bytes + plan->frame_bytes / 8 + 64 * KIB : SIZE_MAX;
}

/* Zeroed, nobody waits. */
typedef struct {
    size_t *senders; /* the first has the turn */
    size_t count;
} turnstile;

/* Notes a message from `sender` whose payload, if it has one, has been dealt with. Returns whose turn it has
 * just become, or NOBODY. */
size_t turnstile_pass(turnstile *gate, size_t sender, size_t payload_bytes, size_t threshold);
void turnstile_clear(turnstile *gate);
