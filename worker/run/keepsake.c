#include "worker/run/keepsake.h"

#include <stdlib.h>

typedef struct {
    replica copies;
    bool has_null_word;
} kept_join;

struct keepsake {
    message *start;    /* what is kept may point into its job */
    size_t scan_phase; /* or 0, if there are no replicas to resume with */
    kept_join *joins;
    size_t join_count;
    tally samples;
};

static size_t find_resumable_scan(const run_state *run)
{
    size_t scan = 0;
    while (phase_at(run->plan, scan).kind != PHASE_SCAN)
        scan++;
    bool is_ready = run->phases_begun > scan || run->first_phase == scan;
    for (size_t i = 0; i < run->plan->join_count; i++)
        is_ready &= run->joins[i].copies.is_whole;
    return is_ready ? scan : 0;
}

keepsake *keepsake_take(run_state *run, message **start, const start_message *next)
{
    if (!next->first_phase && !next->terms.finished.size)
        return NULL;
    keepsake *kept = allocate(1, sizeof *kept);
    *kept =
        (keepsake){*start, next->first_phase ? find_resumable_scan(run) : 0,
                   allocate(run->plan->join_count, sizeof(kept_join)), run->plan->join_count, run->counts};
    *start = NULL;
    run->counts = (tally){0};
    for (size_t i = 0; kept->scan_phase && i < run->plan->join_count; i++) {
        kept->joins[i] = (kept_join){run->joins[i].copies, run->joins[i].stats.has_null_word};
        run->joins[i].copies = (replica){0};
    }
    return kept;
}

bool keepsake_suits(keepsake *kept, start_message *next)
{
    if (next->first_phase != (kept ? kept->scan_phase : 0))
        return false;
    if (kept) {
        job same = next->plan;
        next->plan = kept->start->start.plan;
        kept->start->start.plan = same;
    }
    return true;
}

void keepsake_restore(keepsake *kept, run_state *run)
{
    for (size_t i = 0; kept && i < run->plan->join_count; i++) {
        run->joins[i].copies = kept->joins[i].copies;
        run->joins[i].stats.has_null_word = kept->joins[i].has_null_word;
        kept->joins[i].copies = (replica){0};
        /* Earlier joins are run whole again, unless the epoch resumes. */
        if (i < kept->samples.join_count && (kept->scan_phase || i + 1 == run->plan->join_count)) {
            join_tally empty = run->counts.joins[i];
            run->counts.joins[i] = kept->samples.joins[i];
            kept->samples.joins[i] = empty;
        }
    }
}

void keepsake_free(keepsake *kept)
{
    if (!kept)
        return;
    for (size_t i = 0; i < kept->join_count; i++)
        replica_free(&kept->joins[i].copies);
    free(kept->joins);
    tally_free(&kept->samples);
    message_free(kept->start);
    free(kept);
}
