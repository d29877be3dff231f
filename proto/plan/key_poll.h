/* Finds out how many probe rows can match before any is read, and so whether a filter of build keys pays. The
 * master sends the hashes of a sample of their keys, each in the slot that it names, and the workers say
 * which of them they meet in the build side.
 */
#pragma once

#include "common/base/bytes.h"

enum { POLL_SLOTS = 512 };

static inline size_t poll_slot(uint64_t hash)
{
    return hash % POLL_SLOTS;
}

/* Zeroed, it has no poll, and chooses no filter. */
typedef struct {
    bytes hashes;  /* by slot: for the workers */
    uint8_t *rows; /* by slot: how many of the sampled rows have that hash */
    bytes met;     /* by slot: whether any worker met it */
} filter_poll;

/* From the hashes of a sample of the probe side's keys. */
filter_poll filter_poll_new(const uint64_t *hashes, size_t count);
void filter_poll_add_answer(filter_poll *poll, span met);
void filter_poll_free(filter_poll *poll);

typedef struct {
    size_t workers, partitions;
    uint64_t build_records, room_bytes;
    double probe_bytes;
} filter_terms;

/* The filter's words for each partition, or 0 if it would not pay. */
uint32_t filter_choose_words(const filter_poll *poll, filter_terms terms);
