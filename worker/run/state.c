#include "worker/run/state.h"

#include "proto/link/turnstile.h"

#include <stdlib.h>

static void prepare_joins(run_state *run, const division *terms)
{
    const job *plan = run->plan;
    run->joins = allocate(plan->join_count, sizeof *run->joins);
    run->exchanges = allocate(plan->join_count + 1, sizeof *run->exchanges);
    for (uint32_t i = 0; i <= plan->join_count; i++)
        run->exchanges[i] = (exchange){i, run->member, run->box, .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < plan->join_count; i++) {
        join_state_init(&run->joins[i], plan, i, run->pool, &run->counts.joins[i], run->box);
        division own = {terms->shares, terms->share_count,
                        i + 1 == plan->join_count ? terms->finished : (bytes){0}};
        exchange_open(&run->exchanges[i], ownership_deal(plan->joins[i].partitions, run->members, &own), 2,
                      run->pool, &run->joins[i].spilled_bytes);
    }
}

void run_state_init(run_state *run, const message *start, size_t granted_bytes,
                    const worker_settings *settings, int bell)
{
    const job *plan = &start->start.plan;
    *run = (run_state){plan,
                       settings,
                       grant_divide(granted_bytes, settings->threads, plan),
                       start->epoch,
                       start->start.member,
                       start->start.member_count,
                       start->start.first_phase,
                       .phases_begun = start->start.first_phase,
                       .long_row_turn = PTHREAD_MUTEX_INITIALIZER};
    run->box =
        outbox_new(bell, run->members, plan->window_bytes, run->limits.transit_bytes / run->members + 1,
                   turnstile_threshold(plan, run->members));
    run->objects = run_objects_new(plan, settings, &run->limits, run->box, &run->cancelled);
    run->pool = store_pool_new(run->limits.store_bytes, settings->temp_dir);
    tally_init(&run->counts, plan->table_count, run->limits.sample_bytes / 4 * 3);
    prepare_joins(run, &start->start.terms);
    sort_state_init(&run->sorting, run->pool, size_max(SORT_SAMPLE_KEYS / run->members, 256),
                    run->limits.sample_bytes / 4);
}

void run_state_free(run_state *run)
{
    for (size_t i = 0; i <= run->plan->join_count; i++)
        exchange_free(&run->exchanges[i]);
    for (size_t i = 0; i < run->plan->join_count; i++)
        join_state_free(&run->joins[i]);
    ranker_close(&run->ranking);
    sort_state_free(&run->sorting);
    store_pool_free(run->pool);
    tally_free(&run->counts);
    run_objects_free(run->objects);
    outbox_free(run->box);
    free(run->exchanges);
    free(run->joins);
}
