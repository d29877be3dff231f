#include "proto/link/turnstile.h"

#include <stdlib.h>

size_t turnstile_pass(turnstile *gate, size_t sender, size_t payload_bytes, size_t threshold)
{
    if (!payload_bytes) {
        APPEND(gate->senders, gate->count) = sender;
        return gate->count == 1 ? sender : NOBODY;
    }
    if (payload_bytes <= threshold || !gate->count)
        return NOBODY;
    memmove(gate->senders, gate->senders + 1, --gate->count * sizeof *gate->senders);
    return gate->count ? gate->senders[0] : NOBODY;
}

void turnstile_clear(turnstile *gate)
{
    free(gate->senders);
    *gate = (turnstile){0};
}
