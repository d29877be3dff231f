#include "proto/plan/phase.h"

enum { PHASES_TO_LOAD = PHASE_BUILD + 1 };

const phase_facts phase_kinds[PHASE_KIND_COUNT] = {
    [PHASE_LOAD] = {"loading", TASKS_CHUNKS},       [PHASE_SHARE] = {"indexing", TASKS_NONE},
    [PHASE_BUILD] = {"indexing", TASKS_NONE},       [PHASE_SCAN] = {"joining", TASKS_CHUNKS},
    [PHASE_FINISH] = {"joining", TASKS_PARTITIONS}, [PHASE_SPREAD] = {"sorting", TASKS_NONE},
    [PHASE_SORT] = {"writing", TASKS_IN_ORDER},
};

size_t phase_count(const job *plan)
{
    return (PHASES_TO_LOAD + 1) * plan->join_count + 1 + (plan->output.ordered ? 2 : 0);
}

phase phase_at(const job *plan, size_t index)
{
    size_t scan = PHASES_TO_LOAD * plan->join_count;
    if (index < scan)
        return (phase){(phase_kind)(index % PHASES_TO_LOAD), index / PHASES_TO_LOAD};
    if (index == scan)
        return (phase){PHASE_SCAN, 0};
    size_t join = index - scan - 1;
    if (join < plan->join_count)
        return (phase){PHASE_FINISH, join};
    return (phase){join == plan->join_count ? PHASE_SPREAD : PHASE_SORT, plan->join_count - 1};
}

side phase_side(const job *plan, phase step)
{
    side build = plan->joins[step.join].build;
    return step.kind == PHASE_LOAD ? build : side_other(build);
}

size_t phase_table(const job *plan, phase step)
{
    return step.join + (phase_side(plan, step) == SIDE_RIGHT);
}
