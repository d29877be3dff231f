/* What a small sample says about one side's keys. It guides placement, and may be wrong. */
#pragma once

#include "master/plan/planner.h"

typedef struct {
    uint64_t *hashes; /* of the sampled keys that are not null, sorted */
    size_t count;
    double bytes, rows; /* estimated, of this side; 0 where nothing is known */
    uint64_t top_hash;  /* of the commonest key */
    double top_share;   /* 0 unless it is clearly common */
} key_profile;

/* The job has its seed. */
key_profile key_profile_take(const job *plan, table *const *tables, const key_origin *origin, size_t parts);
/* The share of the sampled keys that have this hash. */
double key_profile_share(const key_profile *profile, uint64_t hash);
void key_profile_free(key_profile *profile);
