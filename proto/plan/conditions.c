#include "proto/plan/conditions.h"

#include "common/key/compared.h"
#include "proto/plan/job.h"

const char *const comparison_op_names[] = {"<", "<=", ">", ">=", "~"};

size_t conditions_record_cost(const conditions *asked)
{
    enum { ONE_ORDER_BYTES = 64, SECOND_ORDER_BYTES = 32, STAIRCASE_BYTES = 48 };
    bool has_second_order = asked->count == 2 || (asked->within.size && asked->pick != PICK_CLOSEST);
    return (size_t)conditions_exist(asked) * ONE_ORDER_BYTES + (size_t)has_second_order * SECOND_ORDER_BYTES +
           (size_t)conditions_pick_by_place(asked) * STAIRCASE_BYTES;
}

bool conditions_are_sound(const conditions *asked, const size_t fields[2])
{
    bool has_distance = asked->within.size || asked->pick == PICK_CLOSEST;
    if (asked->count > MAX_COMPARISONS || (has_distance && asked->count != 1) ||
        asked->within.size > MAX_ORDINAL_BYTES || asked->position_field >= fields[SIDE_RIGHT] ||
        (asked->count != 2 && (asked->is_interval[SIDE_LEFT] || asked->is_interval[SIDE_RIGHT])))
        return false;
    for (const comparison *each = asked->comparisons; each < asked->comparisons + asked->count; each++)
        if (each->fields[SIDE_LEFT] >= fields[SIDE_LEFT] || each->fields[SIDE_RIGHT] >= fields[SIDE_RIGHT] ||
            (each->op == OP_NEAR && !has_distance))
            return false;
    return true;
}

void conditions_free(conditions *asked)
{
    bytes_free(&asked->within);
    sample_free(&asked->range_values);
}
