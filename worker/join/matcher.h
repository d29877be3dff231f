/* The matcher seam: given probe records and the build records of their keys, says which pair. */
#pragma once

#include "worker/join/hash_table.h"

/* Probe i pairs with the build record whose key starts at build_keys[i]. */
typedef struct {
    void *context;
    bool (*take)(void *context, selection probes, const uint8_t *const *build_keys);
} pair_sink;

typedef struct {
    /* Gives the pairs of a group's hits, up to GROUP_ROWS at a time. */
    bool (*pair)(const group *probes, const probe_result *found, pair_sink out);
} matcher;

const matcher *matcher_for(const join_plan *join);
