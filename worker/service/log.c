#include "worker/service/log.h"

#include "common/base/thread.h"
#include "storage/local/file.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define MOST_WAITING_BYTES (256 * KIB)

enum { WAIT_NS = 100000000, SECOND_NS = 1000000000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static bytes waiting, writing;
static size_t lost_lines;

static void *write_lines(void *unused)
{
    pthread_mutex_lock(&lock);
    for (;;) {
        while (!waiting.size)
            pthread_cond_wait(&changed, &lock);
        if (lost_lines)
            bytes_printf(&waiting, "%zu lines were left out here, since nothing read them\n", lost_lines);
        lost_lines = 0;
        writing = waiting;
        waiting = (bytes){0};
        pthread_mutex_unlock(&lock);
        file_write(STDERR_FILENO, bytes_span(&writing));
        pthread_mutex_lock(&lock);
        bytes_free(&writing);
        pthread_cond_broadcast(&changed);
    }
    return unused;
}

void log_open(void)
{
    pthread_detach(thread_start("log", write_lines, NULL));
}

static void await_writer(void)
{
    struct timespec due;
    clock_gettime(CLOCK_REALTIME, &due);
    due.tv_sec += (due.tv_nsec + WAIT_NS) / SECOND_NS;
    due.tv_nsec = (due.tv_nsec + WAIT_NS) % SECOND_NS;
    while ((waiting.size || writing.size) && pthread_cond_timedwait(&changed, &lock, &due) == 0)
        continue;
}

void log_line(const char *format, ...)
{
    char line[2 * sizeof(failure)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&lock);
    bool is_behind = waiting.size || writing.size;
    if (waiting.size < MOST_WAITING_BYTES)
        bytes_printf(&waiting, "%s\n", line);
    else
        lost_lines++;
    pthread_cond_broadcast(&changed);
    if (!is_behind)
        await_writer();
    pthread_mutex_unlock(&lock);
}
