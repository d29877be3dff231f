#include "common/base/thread.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

bool thread_try(pthread_t *thread, const char *name, void *(*run)(void *context), void *context, failure *why)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    int error = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        return fail(why, STATUS_SYSTEM, NO_THREAD_TEXT);
    pthread_setname_np(*thread, name);
    return true;
}

pthread_t thread_start(const char *name, void *(*run)(void *context), void *context)
{
    pthread_t thread;
    failure why;
    if (!thread_try(&thread, name, run, context, &why))
        process_give_up("%s", why.text);
    return thread;
}

int bell_new(void)
{
    int bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (bell < 0)
        process_give_up("cannot open a descriptor: %m; see ulimit -n");
    return bell;
}

void bell_ring(int bell)
{
    eventfd_write(bell, 1);
}

void bell_clear(int bell)
{
    eventfd_t rings;
    eventfd_read(bell, &rings);
}

uint64_t random_number(void)
{
    uint64_t number;
    if (getentropy(&number, sizeof number) != 0)
        process_give_up("cannot get random bytes: %m");
    return number;
}

double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

uint64_t clock_ms(void)
{
    return (uint64_t)(clock_seconds() * 1e3);
}

uint64_t clock_process_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}
