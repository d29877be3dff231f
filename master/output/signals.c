#include "master/output/signals.h"

#include "common/base/bytes.h"
#include "common/base/thread.h"

#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum { GIVING_UP = -1, CLEANING_WAIT_MS = 2000 };

static bool (*clean_up)(void);
static void (*last_step)(void);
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
    bool is_abandoned = clean_up();
    int number = ending_signal;
    if (number == GIVING_UP)
        _exit(is_abandoned ? STATUS_SYSTEM : STATUS_OK);
    if (!is_abandoned)
        return;
    if (number != SIGPIPE || isatty(STDERR_FILENO))
        last_step();
    signal(number, SIG_DFL);
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, number);
    pthread_sigmask(SIG_UNBLOCK, &ending, NULL);
    raise(number);
    _exit(128 + number); /* process 1 is spared any signal that it does not handle */
}

static void *guard(void *unused)
{
    for (;;)
        if (sem_wait(&signalled) == 0)
            end_by_signal();
    return unused;
}

/* The thread that gives up may hold a lock that cleaning up needs, so it waits only so long. */
static void await_cleaning(void)
{
    on_signal(GIVING_UP);
    poll(NULL, 0, CLEANING_WAIT_MS);
}

void signals_guard(bool (*before_ending)(void), void (*at_end)(void))
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    clean_up = before_ending;
    last_step = at_end;
    sem_init(&signalled, 0, 0);
    signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction before;
        sigaction(numbers[i], NULL, &before);
        if (numbers[i] != SIGHUP || before.sa_handler != SIG_IGN) /* nohup */
            sigaction(numbers[i], &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    }
    pthread_detach(thread_start("signals", guard, NULL));
    process_before_giving_up(await_cleaning);
}

void signals_yield(void)
{
    if (ending_signal)
        end_by_signal();
}
