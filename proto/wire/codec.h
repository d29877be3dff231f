/* Packs and unpacks a message's values with msgpack-c. One function describes each structure for both
 * directions, so the two cannot disagree. After any fault, `ok` is false and reads give zeros. */
#pragma once

#include "proto/wire/message.h"

typedef struct {
    bool reading, ok;
    span input;
    bytes output;
} codec;

/* Reading refuses a number above `limit`. */
uint64_t codec_number(codec *wire, uint64_t value, uint64_t limit);
void codec_bytes(codec *wire, bytes *value);
/* Handles an array's count and returns the array, which reading allocates. The caller then does each item. */
void *codec_array(codec *wire, void *items, size_t *count, size_t item_bytes, size_t limit);

/* A structure that is being packed is never written to, so other threads may read it meanwhile. */
#define CODEC_UP_TO(wire, member, limit)                                                                     \
    codec_store(wire, &(member), sizeof(member), codec_number(wire, (member), limit))
#define CODEC(wire, member) CODEC_UP_TO(wire, member, UINT64_MAX >> (64 - 8 * sizeof(member)))
#define CODEC_FLAG(wire, member) CODEC_UP_TO(wire, member, 1)
#define CODEC_ARRAY(wire, items, count, limit)                                                               \
    codec_store(wire, (void *)&(items), sizeof(void *),                                                      \
                (uintptr_t)codec_array(wire, items, &(count), sizeof *(items), limit))
void codec_store(const codec *wire, void *member, size_t member_bytes, uint64_t value);

void codec_message(codec *wire, message *content);
void codec_job(codec *wire, job *plan);
void codec_sample(codec *wire, sample *keys);
void codec_heavy_key(codec *wire, heavy_key *heavy);
void codec_tally(codec *wire, tally *counts);
