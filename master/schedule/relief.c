/* What to do about slow workers. Chunks follow pace by themselves, since each goes to whoever has room. But a
 * partition's records lie at its owner, and would cost it as much to pass on as to join. So they change hands
 * only in a new epoch, which must pay for the work that it repeats. */
#include "master/schedule/scheduler_state.h"

#include <math.h>

enum { MOST_REDIVISIONS = 4, LEAST_LOST_MS = 1000 };
/* A worker is not missed if another is this many times as fast, and it is this small a part of them all. */
enum { TIMES_SMALLER = 6, SMALL_PART = 10 };
/* Going on must be forecast to take this many whole runs. */
static const double WORTH_STARTING_AGAIN = 1.25;
/* Of the work of reading and shuffling a table, the part that is the owners'. */
static const double STORING = 0.25;
/* A slower worker's share is a little less than its pace, by this power of how much slower it is. More of its
 * records come over a link, and the others all wait if it has too many. */
static const double CAUTION = 0.2;

static bool is_not_missed(const scheduler *s, size_t worker, size_t *fastest)
{
    uint64_t own = pace_of(s->paces, worker), all = 0, all_as_slow = 0;
    size_t live = 0;
    *fastest = worker;
    for (size_t i = 0; i < s->settings.workers; i++) {
        uint64_t pace = s->settings.sizes[i].max_tasks ? pace_of(s->paces, i) : 0;
        bool is_live = s->workers[i].size.max_tasks;
        live += is_live;
        all += is_live ? pace : 0;
        all_as_slow += pace <= own ? pace : 0;
        *fastest = is_live && pace > pace_of(s->paces, *fastest) ? i : *fastest;
    }
    return live > s->settings.min_workers && own * TIMES_SMALLER <= pace_of(s->paces, *fastest) &&
           all_as_slow * SMALL_PART <= all;
}

bool relief_is_too_small(const scheduler *s, size_t worker, size_t *largest)
{
    const worker_size *size = &s->workers[worker].size;
    return size->max_tasks && size->milli_cpus < 1000 && is_not_missed(s, worker, largest);
}

void relief_set_shares(scheduler *s)
{
    double best = 0;
    for (size_t i = 0; i < s->view.member_count; i++)
        best = fmax(best, scheduler_member(s, i)->dealt_pace = pace_of(s->paces, s->view.members[i]));
    for (size_t i = 0; i < s->view.member_count; i++) {
        double pace = scheduler_member(s, i)->dealt_pace;
        s->view.shares[i] = (uint32_t)ceil(pace * pow(pace / best, CAUTION));
    }
}

static double pace_of_a_lane(const scheduler *s, size_t member)
{
    return (double)pace_of(s->paces, s->view.members[member]) / scheduler_member(s, member)->size.lanes;
}

void relief_limit_chunks(scheduler *s)
{
    double best = 0;
    for (size_t i = 0; i < s->view.member_count; i++)
        best = fmax(best, pace_of_a_lane(s, i));
    for (size_t i = 0; i < s->view.member_count; i++) {
        worker_state *worker = scheduler_member(s, i);
        worker->max_chunks = (unsigned)ceil(worker->size.max_tasks * (pace_of_a_lane(s, i) / best));
    }
}

/* How many times as long a member takes over what it owns as it would over a share that fits its pace. */
static double overload(const scheduler *s, size_t member, double paces_over_shares)
{
    return scheduler_member(s, member)->dealt_pace * paces_over_shares /
           pace_of(s->paces, s->view.members[member]);
}

/* The time to the end with the shares as they are, in whole runs with fitting ones. */
static double forecast(const scheduler *s, double fraction_read)
{
    const phase_outlook *outlook = &s->terms.outlook;
    double paces = 0, shares = 0, worst = 1, rest_of_phase = 0;
    for (size_t i = 0; i < s->view.member_count; i++) {
        paces += pace_of(s->paces, s->view.members[i]);
        shares += scheduler_member(s, i)->dealt_pace;
    }
    for (size_t i = 0; i < s->view.member_count; i++) {
        const worker_state *worker = scheduler_member(s, i);
        double load = overload(s, i, paces / shares);
        worst = fmax(worst, load);
        if (worker->owned)
            rest_of_phase =
                fmax(rest_of_phase, load * (1 - (double)worker->owned_done / (double)worker->owned));
    }
    if (!s->terms.owners)
        rest_of_phase = (1 - fraction_read) * (outlook->later_owned > 0 ? fmax(1, worst * STORING) : 1);
    return outlook->now * rest_of_phase + outlook->later + outlook->later_owned * (worst - 1);
}

/* No forecast sees the end of a phase that waits for a slow worker alone. Once that has cost as much as the
 * epoch had until then, starting again can be no great mistake. */
static bool has_waited_too_long(scheduler *s, uint64_t round_ms)
{
    bool has_slow = false, has_others = false;
    for (size_t i = 0; i < s->view.member_count; i++) {
        bool is_slow = pace_factor(s->paces, s->view.members[i]) < 0.5 &&
                       (pace_is_far_slower(s->paces, s->view.members[i]) ||
                        scheduler_member(s, i)->dealt_pace > 2 * pace_of(s->paces, s->view.members[i]));
        bool is_busy = scheduler_tasks_in_hand(s, scheduler_member(s, i));
        has_slow |= is_busy && is_slow;
        has_others |= is_busy && !is_slow;
    }
    s->lost_ms += has_slow && !has_others ? round_ms : 0;
    return s->lost_ms >= LEAST_LOST_MS && 2 * s->lost_ms >= s->now_ms - s->epoch_start_ms;
}

relief relief_choose(scheduler *s, uint64_t round_ms, double fraction_read)
{
    /* In the last epoch rows are written as they come, so it cannot be left. */
    if (s->view.is_last_epoch ||
        !(has_waited_too_long(s, round_ms) || forecast(s, fraction_read) > WORTH_STARTING_AGAIN))
        return (relief){RELIEF_NONE, 0};
    bool would_change = false;
    for (size_t i = 0, fastest; i < s->view.member_count; i++) {
        size_t worker = s->view.members[i];
        if (pace_is_far_slower(s->paces, worker) && is_not_missed(s, worker, &fastest))
            return (relief){RELIEF_DROP, worker};
        would_change |= scheduler_member(s, i)->dealt_pace != pace_of(s->paces, worker);
    }
    return (relief){
        would_change && s->view.redivisions < MOST_REDIVISIONS ? RELIEF_DIVIDE_AGAIN : RELIEF_NONE, 0};
}
