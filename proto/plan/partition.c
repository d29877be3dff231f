#include "proto/plan/partition.h"

#include <stdlib.h>

/* Sainte-Laguë's rule, which keeps the counts nearest to the shares after every step. */
static size_t next_owner(const uint32_t *shares, const uint32_t *counts, size_t members)
{
    size_t best = 0;
    for (size_t i = 1; i < members; i++)
        if ((2 * (uint64_t)counts[i] + 1) * (shares ? shares[best] : 1) <
            (2 * (uint64_t)counts[best] + 1) * (shares ? shares[i] : 1))
            best = i;
    return best;
}

ownership ownership_deal(size_t partitions, size_t members, const division *terms)
{
    ownership owners = {partitions, members, allocate(partitions, sizeof(partition_home)),
                        allocate(members, sizeof(uint32_t))};
    for (size_t i = 0; terms && i < size_min(partitions, terms->finished.size); i++)
        owners.homes[i].is_finished = terms->finished.data[i];
    /* Those that are left go first, since they are the work. */
    for (int finished = 0; finished < 2; finished++) {
        for (partition_home *home = owners.homes; home < owners.homes + partitions; home++) {
            if (home->is_finished != finished)
                continue;
            home->owner = (uint16_t)next_owner(terms ? terms->shares : NULL, owners.places, members);
            home->place = (uint16_t)owners.places[home->owner]++;
        }
    }
    return owners;
}

void ownership_free(ownership *owners)
{
    free(owners->homes);
    free(owners->places);
    *owners = (ownership){0};
}

void division_free(division *terms)
{
    free(terms->shares);
    bytes_free(&terms->finished);
    *terms = (division){0};
}
