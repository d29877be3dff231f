/* A fault for the simulation to catch. The linker puts this between the scheduler and its set of committed
 * units, which then owns up to a unit once, when it is muted, and denies it when the unit is done. */
#include "master/schedule/unit_set.h"

bool __real_unit_set_has(const unit_set *set, size_t phase, uint64_t unit);
bool __wrap_unit_set_has(const unit_set *set, size_t phase, uint64_t unit);

bool __wrap_unit_set_has(const unit_set *set, size_t phase, uint64_t unit)
{
    static bool was_asked;
    if (!__real_unit_set_has(set, phase, unit))
        return false;
    if (phase != 0 || unit != 0)
        return true;
    was_asked = !was_asked;
    return was_asked;
}
