#include "common/base/thread.h"

#include "common/base/failure.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

static _Noreturn void give_up(const char *what)
{
    perror(what);
    _Exit(STATUS_SYSTEM);
}

pthread_t thread_start(const char *name, void *(*run)(void *context), void *context)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    pthread_t thread;
    errno = pthread_create(&thread, NULL, run, context);
    if (errno)
        give_up("mtjoin: cannot start a thread");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_setname_np(thread, name);
    return thread;
}

int bell_new(void)
{
    int bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (bell < 0)
        give_up("mtjoin: cannot open a descriptor");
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
        give_up("mtjoin: cannot get random bytes");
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
