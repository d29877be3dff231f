/* Checks that the probe side of a partition repeats no key, without building it. A repeat that matches finds
 * its entry marked. Of those that miss, the hashes are kept, as long as they are few. */
#pragma once

#include "worker/join/table/hash_table.h"

typedef struct {
    uint64_t *missed;
    size_t count, capacity;
    bool has_doubt;
} repeat_watch;

repeat_watch repeat_watch_new(uint64_t probe_records);
/* False if a key that matched is a repeat, and then `repeated` is that key. */
bool repeat_watch_take(repeat_watch *self, const group *probes, const probe_result *found, span *repeated);
/* Frees it. False if a repeat among the misses cannot be ruled out, so that the side must be built after all.
 */
bool repeat_watch_finish(repeat_watch *self);
