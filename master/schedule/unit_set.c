#include "master/schedule/unit_set.h"

#include <stdlib.h>

typedef struct unit_run {
    uint32_t phase, holder;
    uint64_t start, end;
} unit_run;

/* How many runs start at or before the unit. */
static size_t runs_up_to(const unit_set *set, size_t phase, uint64_t unit)
{
    size_t low = 0, high = set->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const unit_run *run = &set->runs[middle];
        if (run->phase < phase || (run->phase == phase && run->start <= unit))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool unit_set_has(const unit_set *set, size_t phase, uint64_t unit)
{
    size_t after = runs_up_to(set, phase, unit);
    return after && set->runs[after - 1].phase == phase && unit < set->runs[after - 1].end;
}

static void merge_with_next(unit_set *set, size_t index)
{
    unit_run *run = &set->runs[index];
    if (index + 1 == set->count || run[1].phase != run->phase || run[1].holder != run->holder ||
        run[1].start != run->end)
        return;
    run->end = run[1].end;
    memmove(run + 1, run + 2, (--set->count - index - 1) * sizeof *run);
}

void unit_set_add(unit_set *set, size_t phase, uint64_t unit, uint64_t extent, size_t holder)
{
    size_t at = runs_up_to(set, phase, unit);
    set->runs = array_with_room(set->runs, set->count, sizeof *set->runs);
    memmove(set->runs + at + 1, set->runs + at, (set->count++ - at) * sizeof *set->runs);
    set->runs[at] = (unit_run){(uint32_t)phase, (uint32_t)holder, unit, unit + size_max(extent, 1)};
    merge_with_next(set, at);
    if (at)
        merge_with_next(set, at - 1);
}

void unit_set_remove_all(unit_set *set, size_t holder)
{
    size_t kept = 0;
    for (size_t i = 0; i < set->count; i++)
        if (set->runs[i].holder != holder)
            set->runs[kept++] = set->runs[i];
    set->count = kept;
}

void unit_set_free(unit_set *set)
{
    free(set->runs);
    *set = (unit_set){0};
}
