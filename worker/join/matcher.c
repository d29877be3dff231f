#include "worker/join/matcher.h"

#include "worker/join/comparer.h"
#include "worker/join/range_reducer.h"

const matcher *matcher_for(const join_plan *join)
{
    static const matcher equal_keys = {probe_build, probe_records, probe_tail, NULL};
    static const matcher compared = {comparer_build, comparer_probe, comparer_tail, range_reducer_join};
    return conditions_exist(&join->conditions) ? &compared : &equal_keys;
}
