#include "proto/plan/key_poll.h"

#include <stdlib.h>

enum { POLLED_ROWS = 255, LEAST_POLLED_ROWS = 16 };
/* About one key in seventy then passes by chance, and at the fewest one in six. */
enum { BITS_FOR_A_KEY = 12, FEWEST_BITS_FOR_A_KEY = 4 };

filter_poll filter_poll_new(const uint64_t *hashes, size_t count)
{
    if (count < LEAST_POLLED_ROWS)
        return (filter_poll){0};
    uint64_t slots[POLL_SLOTS] = {0};
    filter_poll poll = {.rows = allocate(POLL_SLOTS, 1)};
    for (size_t i = 0, polled = size_min(count, POLLED_ROWS); i < polled; i++) {
        uint64_t hash = hashes[i * count / polled];
        size_t slot = poll_slot(hash);
        slots[slot] = poll.rows[slot] ? slots[slot] : hash;
        if (slots[slot] == hash)
            poll.rows[slot]++;
    }
    poll.hashes = bytes_copy((span){(const uint8_t *)slots, sizeof slots});
    return poll;
}

void filter_poll_add_answer(filter_poll *poll, span met)
{
    if (!poll->rows || met.size != POLL_SLOTS)
        return;
    if (!poll->met.size)
        poll->met = bytes_copy(met);
    for (size_t slot = 0; slot < POLL_SLOTS; slot++)
        poll->met.data[slot] |= met.data[slot];
}

void filter_poll_free(filter_poll *poll)
{
    bytes_free(&poll->hashes);
    bytes_free(&poll->met);
    free(poll->rows);
    poll->rows = NULL;
}

uint32_t filter_choose_words(const filter_poll *poll, filter_terms terms)
{
    size_t rows = 0, missing = 0;
    for (size_t slot = 0; slot < poll->met.size; slot++) {
        rows += poll->rows[slot];
        missing += poll->met.data[slot] ? 0 : poll->rows[slot];
    }
    uint64_t size = size_min(terms.build_records * BITS_FOR_A_KEY / 8, terms.room_bytes);
    if (2 * missing <= rows || size < terms.build_records * FEWEST_BITS_FOR_A_KEY / 8)
        return 0;
    /* Making the filter is another pass over the build side, so it must save well over what it costs to send.
     */
    if (terms.probe_bytes * (double)missing / (double)rows < 4 * (double)(size * terms.workers))
        return 0;
    return (uint32_t)size_clamp(size / sizeof(uint64_t) / terms.partitions, 1, UINT32_MAX);
}
