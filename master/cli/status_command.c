#include "master/cli/status_command.h"

#include "master/explain/style.h"

#include <inttypes.h>
#include <stdio.h>

bool status_command(const master_options *options, failure *why)
{
    cluster team;
    bool ok = cluster_open(&team, &options->cluster, &options->shared, NULL, why);
    for (size_t i = 0; ok && i < team.count; i++) {
        const cluster_worker *worker = &team.workers[i];
        const worker_facts *facts = &worker->facts;
        if (worker->trouble)
            printf("%s: %s\n", show_path(worker->name).text, worker->trouble);
        else
            printf("%s: ready, %" PRIu32 " thread%s, %" PRIu32 " job%s, %" PRIu64 " of %" PRIu64
                   " MiB free\n",
                   show_path(worker->name).text, facts->threads, plural(facts->threads), facts->jobs,
                   plural(facts->jobs), facts->free_bytes / MIB, facts->memory_bytes / MIB);
    }
    size_t missing = ok ? team.count - cluster_live_count(&team) : 0;
    if (missing)
        ok = fail(why, STATUS_SYSTEM, "%zu of %zu worker%s cannot be used", missing, team.count,
                  plural(team.count));
    fflush(stdout);
    cluster_close(&team, STATUS_OK);
    return ok;
}
