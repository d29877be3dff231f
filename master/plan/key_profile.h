/* What a small sample says about one side's keys. It guides placement, and may be wrong. */
#pragma once

#include "master/plan/planner.h"

typedef struct {
    uint64_t hash;
    double share; /* of the sampled keys that are not null */
    size_t rows;  /* in the sample */
} common_key;

typedef struct {
    common_key *common; /* the keys that the sample has several times */
    size_t common_count;
    double bytes, rows;        /* estimated, of this side; 0 where nothing is known */
    common_key top;            /* zeroed unless one is clearly common */
    double share_of_other_top; /* of the sampled keys, those that are the other side's `top` */
    uint64_t *hashes;          /* of the sampled keys */
    size_t hash_count;
} key_profile;

/* Fills zeroed profiles, by side. The job has its seed. */
void key_profiles_take(const job *plan, table *const *tables, const key_origin origins[2], size_t parts,
                       key_profile profiles[2]);
void key_profile_free(key_profile *profile);
