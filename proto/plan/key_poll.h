/* Finds out how many probe rows can match, before any is read. The master sends the hashes of a sample of
 * their keys, each in the slot that it names, and the workers say which of them they meet in the build side.
 */
#pragma once

#include "common/base/bytes.h"

enum { POLL_SLOTS = 512 };

static inline size_t poll_slot(uint64_t hash)
{
    return hash % POLL_SLOTS;
}
