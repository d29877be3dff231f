#include "worker/join/repeat_watch.h"

#include <stdlib.h>

/* The hashes are outside the grant, so they are held to 256 KiB. */
enum { RECORDS_PER_MISS = 8, MOST_MISSES = 16384 };

repeat_watch repeat_watch_new(uint64_t probe_records)
{
    size_t capacity = size_min(probe_records / RECORDS_PER_MISS, MOST_MISSES);
    return (repeat_watch){allocate(2 * capacity + 1, sizeof(uint64_t)), .capacity = capacity};
}

/* An open table that is at most half full, in which 0 is a free place. False if the hash is there. */
static bool add_miss(repeat_watch *self, uint64_t hash)
{
    size_t places = 2 * self->capacity, at = (uint64_t)(uint32_t)hash * places >> 32;
    for (hash |= 1; self->missed[at]; at = at + 1 == places ? 0 : at + 1)
        if (self->missed[at] == hash)
            return false;
    self->missed[at] = hash;
    return true;
}

bool repeat_watch_take(repeat_watch *self, const group *probes, const probe_result *found, span *repeated)
{
    const bool *again = memchr(found->was_matched, true, found->hit_count);
    if (again) {
        *repeated = group_field(probes, 0)[found->hits[again - found->was_matched]];
        return false;
    }
    for (size_t i = 0; !self->has_doubt && i < found->miss_count; i++)
        self->has_doubt = self->count++ == self->capacity || !add_miss(self, probes->hash[found->misses[i]]);
    return true;
}

bool repeat_watch_finish(repeat_watch *self)
{
    free(self->missed);
    return !self->has_doubt;
}
