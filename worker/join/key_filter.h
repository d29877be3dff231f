/* A Bloom filter of a join's build keys, which every worker holds. A probe record that fails it has no match,
 * so it is settled where it is and never shuffled. Its bits depend only on the keys, so it is the same in
 * every epoch, and a unit has the same rows. */
#pragma once

#include "proto/plan/key_poll.h"
#include "worker/join/replica.h"
#include "worker/stage/context.h"

/* Zeroed, there is neither a poll nor a filter. */
typedef struct {
    uint64_t *asked; /* POLL_SLOTS hashes */
    uint8_t *met;
    atomic_bool has_polled;

    size_t partitions, words; /* for each partition */
    buffer *memory;
} key_filter;

/* False unless `hashes` is a whole poll, or empty. */
bool key_filter_open_poll(key_filter *filter, span hashes);
void key_filter_poll(key_filter *filter, const group *build_records);
/* A flag for each slot; or nothing, if no records came this way. */
bytes key_filter_close_poll(key_filter *filter);

/* Takes its bytes from `*room_bytes`. False if there are too few. */
bool key_filter_lay_out(key_filter *filter, size_t partitions, size_t words, uint64_t *room_bytes);
/* Makes the filter of a partition that this worker owns, whose records have `width` fields, and sends it to
 * all. */
bool key_filter_share(const key_filter *filter, stage_context *context, size_t partition, store *loaded,
                      size_t width, replica_holders all);
/* Takes what another worker sent. False if it is out of range. */
bool key_filter_put(const key_filter *filter, uint64_t partition, uint64_t start, span piece);
/* Each of the two selections is put in one half of `picks`. */
void key_filter_split(const key_filter *filter, selection records, uint16_t picks[2 * GROUP_ROWS],
                      selection *passed, selection *failed);
void key_filter_free(key_filter *filter);

static inline uint64_t key_filter_bytes(const key_filter *filter)
{
    return (uint64_t)filter->partitions * filter->words * sizeof(uint64_t);
}
