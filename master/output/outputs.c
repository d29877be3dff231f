#include "master/output/outputs.h"

#include "common/base/thread.h"
#include "master/output/signals.h"
#include "storage/s3/master_share.h"

#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static destination *outputs[OUTPUT_COUNT];
static bool is_published;

/* On success it keeps the lock, so that no output changes before the process ends. */
static bool abandon_outputs(void)
{
    pthread_mutex_lock(&lock);
    if (is_published) {
        pthread_mutex_unlock(&lock);
        return false;
    }
    for (size_t i = 0; i < OUTPUT_COUNT; i++)
        if (outputs[i])
            destination_abandon(outputs[i]);
    return true;
}

void outputs_guard_signals(void (*at_end)(void))
{
    signals_guard(abandon_outputs, at_end);
}

void outputs_yield_to_signal(void)
{
    signals_yield();
}

static bool open_one(size_t index, const char *path, span header, failure *why)
{
    if (!path)
        return true;
    /* Opening a pipe waits for its reader, and a signal must still end that. */
    bool is_locked = destination_is_folder(path);
    if (is_locked)
        pthread_mutex_lock(&lock);
    destination *opened = destination_open(path, header, why);
    if (!is_locked)
        pthread_mutex_lock(&lock);
    outputs[index] = opened;
    pthread_mutex_unlock(&lock);
    return opened &&
           destination_start(opened, index == STREAM_ROWS ? master_share_get()->upload_bytes : 0, why);
}

bool outputs_open(const job_spec *spec, const job *plan, const plan_notes *notes, destination **streams,
                  failure *why)
{
    const span headers[STREAM_COUNT] = {bytes_span(&plan->output.header),
                                        bytes_span(&notes->unmatched_headers[SIDE_LEFT]),
                                        bytes_span(&notes->unmatched_headers[SIDE_RIGHT])};
    for (size_t which = 0; which < STREAM_COUNT; which++) {
        if (!open_one(which, job_spec_output(spec, (stream)which), headers[which], why))
            return false;
        streams[which] = outputs[which];
    }
    const output_plan *rows = &plan->output;
    destination_set_form(outputs[STREAM_ROWS], headers[STREAM_ROWS], output_file_packing(rows),
                         output_part_extension(&rows->format, rows->packing));
    return open_one(OUTPUT_REPORT, spec->report, (span){0}, why);
}

static bool write_report(const char *path, span report, failure *why)
{
    buffer *text = compress_text(destination_packing(path), report);
    bool ok = destination_write(outputs[OUTPUT_REPORT], buffer_span(text), why);
    buffer_release(text);
    return ok;
}

/* A file that is replaced may be a table, whose rows then exist only in the job's outputs. */
static bool must_sync_rows(void)
{
    for (size_t which = 0; which < STREAM_COUNT; which++)
        if (outputs[which] && destination_replaces(outputs[which]))
            return true;
    return false;
}

bool outputs_publish(const job_spec *spec, span report, failure *why)
{
    bool ok = !spec->report || write_report(spec->report, report, why), must_sync = must_sync_rows();
    for (size_t i = 0; ok && i < OUTPUT_COUNT; i++)
        ok = !outputs[i] || destination_flush(outputs[i], must_sync && i < STREAM_COUNT, why);
    for (size_t i = 0; ok && i < OUTPUT_COUNT; i++)
        ok = !outputs[i] || destination_prepare(outputs[i], why);
    outputs_yield_to_signal();
    pthread_mutex_lock(&lock);
    is_published = ok && destination_commit(outputs, OUTPUT_COUNT, why);
    pthread_mutex_unlock(&lock);
    return is_published;
}

void outputs_close(void)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < OUTPUT_COUNT; i++) {
        destination_free(outputs[i]);
        outputs[i] = NULL;
    }
    pthread_mutex_unlock(&lock);
}
