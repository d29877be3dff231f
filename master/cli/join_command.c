#include "master/cli/join_command.h"

#include "common/base/thread.h"
#include "master/cli/tables.h"
#include "master/cluster/driver.h"
#include "master/explain/console.h"
#include "master/output/outputs.h"
#include "master/plan/budget.h"
#include "proto/plan/null_stop.h"
#include "storage/s3/master_share.h"

#include <malloc.h>
#include <unistd.h>

static void warn(void *context, const char *text)
{
    (void)context;
    console_warn("%s", text);
}

static bool publish(const join_request *request, outcome *result, double start_seconds, failure *why)
{
    result->seconds = clock_seconds() - start_seconds;
    explain_warnings(request->labels, &result->counts);
    bytes report = request->spec->report ? explain_report(request->labels, result) : (bytes){0};
    bool ok = outputs_publish(request->spec, bytes_span(&report), why);
    bytes_free(&report);
    if (ok)
        explain_summary(request->labels, result);
    return ok;
}

/* The embedded worker cannot be lost, so its lanes write a file while the rows are still in their caches. */
static bool share_rows_file(const join_request *request, output_file **file, failure *why)
{
    const output_plan *output = &request->plan->output;
    /* Where a compressed range goes is not known until those before it are done. */
    if (request->means->has_workers || (output->ordered && output->packing != COMPRESSION_NONE) ||
        format_is_columnar(output->format.kind))
        return true;
    if (!destination_share(request->outputs[STREAM_ROWS], file, why))
        return false;
    if (*file && budget_maps_output(request->means))
        output_file_map(*file);
    return true;
}

static bool join_on_cluster(const master_options *options, const join_request *request, double start_seconds,
                            failure *why)
{
    const resources *means = request->means;
    worker_settings embedded = {.threads = means->threads,
                                .memory_bytes = budget_embedded_bytes(means, request->spec, request->tables),
                                .temp_dir = means->temp_dir,
                                .embedded = true,
                                .files.is_own_process = true};
    if (!share_rows_file(request, &embedded.rows_file, why))
        return false;
    cluster team;
    outcome result = {0};
    bool ok =
        cluster_open(&team, &options->cluster, &options->shared, &embedded, why) &&
        cluster_check_unicode(&team, request->plan, why) &&
        cluster_reserve(
            &team, budget_wanted_bytes(means, request->spec, request->tables, cluster_most_threads(&team)),
            why) &&
        driver_run(request, &team, &result, why) && kinds_check_late(&result.counts, why) &&
        null_stop_check(request->plan, &result.counts, why);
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
    if (!planner_compile(&options->job, tables, &plan, &notes, why))
        return false;
    for (size_t i = 0; i < notes.warning_count; i++)
        console_warn("%s", notes.warnings[i]);
    malloc_trim(0); /* what planning a wide table took is not in the budget */
    explainer labels = {&plan, .rejects_path = options->job.rejects};
    for (size_t i = 0; i < plan.table_count; i++)
        labels.table_names[i] = tables[i]->name;
    for (size_t i = 0; i < plan.join_count; i++)
        labels.key_names[i] = notes.joins[i].key_name;
    for (size_t output = 0; output < OUTPUT_COUNT; output++) {
        const char *path = job_spec_output(&options->job, output);
        if (path && (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0))
            console_before_rows(STDOUT_FILENO);
    }
    join_request request = {&options->job, &options->means, tables, &plan, &notes, .labels = &labels};
    bool ok = outputs_open(&options->job, &plan, &notes, request.outputs, why) &&
              join_on_cluster(options, &request, start_seconds, why);
    outputs_close();
    plan_notes_free(&notes);
    job_free(&plan);
    return ok;
}

bool join_command(const master_options *options, failure *why)
{
    double start_seconds = clock_seconds();
    if (options->job.report)
        console_keep_warnings();
    shared_options_enforce(&options->shared);
    outputs_guard_signals(console_close);
    const resources *means = &options->means;
    master_share_set(budget_fetch_bytes(means, &options->job), budget_upload_bytes(means, &options->job),
                     means->threads, means->temp_dir);
    table_set inputs;
    bool ok =
        tables_open(&inputs, options, warn, why) && join_tables(options, inputs.tables, start_seconds, why);
    tables_close(&inputs);
    return ok;
}
