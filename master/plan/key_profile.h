/* What a small sample says about one side's keys. It guides placement, and may be wrong. */
#pragma once

#include "master/plan/planner.h"

typedef struct {
    uint64_t hash;
    double share; /* of the sampled keys that are not null */
    size_t rows;  /* in the sample */
} common_key;

typedef struct {
    uint64_t *hashes; /* of the sampled keys that are not null */
    size_t count;
    common_key *common; /* the keys that the sample has several times */
    size_t common_count;
    double bytes, rows; /* estimated, of this side; 0 where nothing is known */
    common_key top;     /* zeroed unless one is clearly common */
} key_profile;

/* The job has its seed. */
key_profile key_profile_take(const job *plan, table *const *tables, const key_origin *origin, size_t parts);
/* The share of the sampled keys that have this hash. */
double key_profile_share(const key_profile *profile, uint64_t hash);
void key_profile_free(key_profile *profile);
