#include "master/output/outputs.h"

#include "common/thread.h"
#include "master/explain/console.h"

#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

enum { REPORT = STREAM_COUNT, OUTPUT_COUNT };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static destination *outputs[OUTPUT_COUNT];
static bool is_published;
static sem_t signalled;
static atomic_int ending_signal;

static void on_signal(int number)
{
    ending_signal = number;
    sem_post(&signalled);
}

/* Cleaning up takes locks, which a signal handler may not. */
static void end_by_signal(void)
{
    pthread_mutex_lock(&lock);
    if (is_published) {
        pthread_mutex_unlock(&lock);
        return;
    }
    for (size_t i = 0; i < OUTPUT_COUNT; i++)
        if (outputs[i])
            destination_abandon(outputs[i]);
    int number = ending_signal;
    if (number != SIGPIPE || isatty(STDERR_FILENO))
        console_close();
    signal(number, SIG_DFL);
    kill(getpid(), number);
    for (;;)
        pause();
}

static void *guard(void *unused)
{
    while (sem_wait(&signalled) != 0)
        continue;
    end_by_signal();
    return unused;
}

void outputs_guard_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    sem_init(&signalled, 0, 0);
    signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction before;
        sigaction(numbers[i], NULL, &before);
        if (numbers[i] != SIGHUP || before.sa_handler != SIG_IGN) /* nohup */
            sigaction(numbers[i], &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    }
    pthread_detach(thread_start("signals", guard, NULL));
}

void outputs_yield_to_signal(void)
{
    if (ending_signal)
        end_by_signal();
}

const char *outputs_path(const master_options *options, stream which)
{
    const char *const paths[] = {options->output.path ? options->output.path : "-",
                                 options->unmatched[SIDE_LEFT], options->unmatched[SIDE_RIGHT],
                                 options->rejects};
    return paths[which];
}

static bool open_one(size_t index, const char *path, span header, failure *why)
{
    if (!path)
        return true;
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        console_before_rows(STDOUT_FILENO);
    /* Opening a pipe waits for its reader, and a signal must still end that. */
    bool is_locked = destination_is_folder(path);
    if (is_locked)
        pthread_mutex_lock(&lock);
    destination *opened = destination_open(path, header, why);
    if (!is_locked)
        pthread_mutex_lock(&lock);
    outputs[index] = opened;
    pthread_mutex_unlock(&lock);
    return opened != NULL;
}

bool outputs_open(const master_options *options, const job *plan, const plan_notes *notes,
                  destination **streams, failure *why)
{
    const span headers[STREAM_COUNT] = {bytes_span(&plan->output.header),
                                        bytes_span(&notes->unmatched_headers[SIDE_LEFT]),
                                        bytes_span(&notes->unmatched_headers[SIDE_RIGHT])};
    for (size_t which = 0; which < STREAM_COUNT; which++) {
        if (!open_one(which, outputs_path(options, (stream)which), headers[which], why))
            return false;
        streams[which] = outputs[which];
    }
    return open_one(REPORT, options->report, (span){0}, why);
}

static bool write_report(const char *path, span report, failure *why)
{
    compressor *packer = compressor_new(destination_packing(path));
    buffer *text = compressor_run(packer, buffer_copy(report));
    bool ok = destination_write(outputs[REPORT], buffer_span(text), why);
    buffer_release(text);
    compressor_free(packer);
    return ok;
}

bool outputs_publish(const master_options *options, span report, failure *why)
{
    bool ok = !options->report || write_report(options->report, report, why);
    for (size_t i = 0; ok && i < OUTPUT_COUNT; i++)
        ok = !outputs[i] || destination_finish(outputs[i], why);
    outputs_yield_to_signal();
    pthread_mutex_lock(&lock);
    /* The rows go last, so that any failure leaves -o as it was. */
    for (size_t i = OUTPUT_COUNT; ok && i-- > 0;)
        ok = !outputs[i] || destination_publish(outputs[i], why);
    is_published = ok;
    pthread_mutex_unlock(&lock);
    return ok;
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
