#include "common/thread.h"
#include "master/driver.h"
#include "master/explain/console.h"
#include "master/output/outputs.h"
#include "master/plan/budget.h"
#include "master/tables.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>

static void warn(void *context, const char *text)
{
    (void)context;
    console_warn("%s", text);
}

static worker_settings embedded_settings(const master_options *options, size_t memory_bytes)
{
    return (worker_settings){.threads = options->shared.threads,
                             .memory_bytes = memory_bytes,
                             .temp_dir = options->shared.temp_dir,
                             .embedded = true,
                             .rows_path = options->output.path};
}

static bool print_status(const master_options *options, failure *why)
{
    cluster team;
    worker_settings embedded = embedded_settings(options, 0);
    bool ok = cluster_open(&team, options, &embedded, why);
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

static bool publish(const join_request *request, outcome *result, double start_seconds, failure *why)
{
    result->seconds = clock_seconds() - start_seconds;
    bytes report = request->options->report ? explain_report(request->plan, result) : (bytes){0};
    bool ok = outputs_publish(request->options, bytes_span(&report), why);
    bytes_free(&report);
    if (ok)
        explain_outcome(request->story, result);
    return ok;
}

/* The embedded worker cannot be lost, so its lanes write a file while the rows are still in their caches. */
static bool share_rows_file(const join_request *request, output_file **file, failure *why)
{
    const output_plan *output = &request->plan->output;
    /* Where a compressed range goes is not known until those before it are done. */
    if (request->options->cluster.workers || (output->ordered && output->packing != COMPRESSION_NONE))
        return true;
    if (!destination_share(request->outputs[STREAM_ROWS], file, why))
        return false;
    if (*file && budget_maps_output(request->options))
        output_file_map(*file);
    return true;
}

static bool join_on_cluster(const join_request *request, double start_seconds, failure *why)
{
    const master_options *options = request->options;
    worker_settings embedded = embedded_settings(options, budget_embedded_bytes(options, request->tables));
    if (!share_rows_file(request, &embedded.rows_file, why))
        return false;
    cluster team;
    outcome result = {0};
    bool ok = cluster_open(&team, options, &embedded, why) &&
              cluster_reserve(
                  &team, budget_wanted_bytes(options, request->tables, cluster_most_threads(&team)), why) &&
              driver_run(request, &team, &result, why);
    if (ok)
        cluster_dismiss(&team, STATUS_OK);
    ok = ok && publish(request, &result, start_seconds, why);
    cluster_close(&team, ok ? STATUS_OK : why->status);
    outcome_free(&result);
    return ok;
}

static bool join_tables(const master_options *options, table *const *tables, double start_seconds,
                        failure *why)
{
    job plan;
    plan_notes notes;
    if (!planner_compile(options, tables, &plan, &notes, why))
        return false;
    for (size_t i = 0; i < notes.warning_count; i++)
        console_warn("%s", notes.warnings[i]);
    malloc_trim(0); /* what planning a wide table took is not in the budget */
    explainer story = {&plan, .rejects_path = options->rejects};
    for (size_t i = 0; i < plan.table_count; i++)
        story.table_names[i] = tables[i]->name;
    for (size_t i = 0; i < plan.join_count; i++)
        story.key_names[i] = notes.joins[i].key_name;
    join_request request = {options, tables, &plan, &notes, .story = &story};
    bool ok = outputs_open(options, &plan, &notes, request.outputs, why) &&
              join_on_cluster(&request, start_seconds, why);
    outputs_close();
    plan_notes_free(&notes);
    job_free(&plan);
    return ok;
}

static bool run(const master_options *options, failure *why)
{
    double start_seconds = clock_seconds();
    verbosity level = options->verbose ? VERBOSITY_VERBOSE : VERBOSITY_NORMAL;
    console_open(options->quiet ? VERBOSITY_QUIET : level);
    if (options->cluster.status)
        return print_status(options, why);
    outputs_guard_signals();
    buffer_allow(options->shared.memory_bytes);
    table_set inputs;
    bool ok =
        tables_open(&inputs, options, warn, why) && join_tables(options, inputs.tables, start_seconds, why);
    tables_close(&inputs);
    return ok;
}

int main(int argc, char **argv)
{
    static master_options options;
    failure why;
    bool ok = master_options_parse(argc, argv, &options, &why) &&
              (shared_options_answer(&options.shared, &master_program) || run(&options, &why));
    if (!ok) {
        outputs_yield_to_signal();
        console_error(&why);
    }
    master_options_free(&options);
    return ok ? STATUS_OK : (int)why.status;
}
