#include "storage/s3/http_transfer.h"

#include "common/base/machine.h"
#include "common/base/thread.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>

#define FUNCTIONS(F)                                                                                         \
    F(curl_global_init)                                                                                      \
    F(curl_multi_init)                                                                                       \
    F(curl_multi_setopt)                                                                                     \
    F(curl_multi_add_handle)                                                                                 \
    F(curl_multi_remove_handle)                                                                              \
    F(curl_multi_perform) F(curl_multi_poll) F(curl_multi_wakeup) F(curl_multi_info_read)
SHARED_LIBRARY(curl, "libcurl.so.4", FUNCTIONS)

/* One thread moves about as many bytes as this many CPUs can join. */
enum { CPUS_TO_A_LOOP = 4, MOST_LOOPS = 8, MOST_UNDER_WAY = 32, PATIENCE_STEP_MS = 20, IDLE_MS = 60 * 1000 };

typedef struct http_loop {
    CURLM *multi;
    queue waiting;                            /* under the lock */
    http_transfer *under_way[MOST_UNDER_WAY]; /* in an attempt, or between two */
    size_t count;
} http_loop;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t some_call_ended = PTHREAD_COND_INITIALIZER;
static http_loop loops[MOST_LOOPS];
static atomic_size_t loop_count;

/* With the lock held. Its owner may free the call from here on. */
static void announce_end(http_transfer *ended)
{
    int bell = ended->call->bell;
    ended->has_ended = true;
    if (bell >= 0)
        bell_ring(bell);
    pthread_cond_broadcast(&some_call_ended);
}

static void retire(http_loop *loop, size_t index)
{
    http_transfer *ended = loop->under_way[index];
    loop->under_way[index] = loop->under_way[--loop->count];
    pthread_mutex_lock(&lock);
    announce_end(ended);
    pthread_mutex_unlock(&lock);
}

static bool end_attempt(http_loop *loop, http_transfer *transfer, CURLcode result)
{
    curl.curl_multi_remove_handle(loop->multi, transfer->handle);
    return transfer_end(transfer, result);
}

/* Begins or breaks off an attempt, if that is due. False if the call has ended. */
static bool tend(http_loop *loop, http_transfer *transfer, uint64_t now_ms)
{
    if (transfer->is_unwanted) {
        transfer->call->outcome = HTTP_CANCELLED;
        return transfer->handle && end_attempt(loop, transfer, CURLE_ABORTED_BY_CALLBACK);
    }
    if (now_ms < transfer->due_ms)
        return true;
    if (transfer->handle)
        return end_attempt(loop, transfer, CURLE_OPERATION_TIMEDOUT);
    if (!transfer_begin(transfer))
        return false;
    curl.curl_multi_add_handle(loop->multi, transfer->handle);
    return true;
}

static void take_results(http_loop *loop)
{
    int left;
    for (const CURLMsg *news; (news = curl.curl_multi_info_read(loop->multi, &left));) {
        size_t index = 0;
        while (loop->under_way[index]->handle != news->easy_handle)
            index++;
        if (!end_attempt(loop, loop->under_way[index], news->data.result))
            retire(loop, index);
    }
}

/* Returns how long the loop may sleep. */
static int take_turn(http_loop *loop)
{
    int running;
    curl.curl_multi_perform(loop->multi, &running);
    take_results(loop);
    uint64_t now_ms = clock_ms(), wake_ms = now_ms + IDLE_MS;
    for (size_t i = loop->count; i-- > 0;) {
        if (tend(loop, loop->under_way[i], now_ms))
            wake_ms = size_min(wake_ms, loop->under_way[i]->due_ms);
        else
            retire(loop, i);
    }
    pthread_mutex_lock(&lock);
    for (http_call *next; loop->count < MOST_UNDER_WAY && (next = queue_pop(&loop->waiting));
         wake_ms = now_ms)
        loop->under_way[loop->count++] = next->transfer;
    pthread_mutex_unlock(&lock);
    return (int)(wake_ms - size_min(now_ms, wake_ms));
}

static _Noreturn void *run_loop(void *context)
{
    http_loop *loop = context;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL); /* SIGPIPE here says nothing of the output's reader */
    for (;;)
        curl.curl_multi_poll(loop->multi, NULL, 0, take_turn(loop), NULL);
}

static bool start_loop(http_loop *loop, failure *why)
{
    if (!loop->multi && !(loop->multi = curl.curl_multi_init()))
        return fail(why, STATUS_SYSTEM, "cannot start libcurl: there is no memory or no descriptor left");
    (curl.curl_multi_setopt)(loop->multi, CURLMOPT_MAXCONNECTS, (long)MOST_UNDER_WAY + 1);
    pthread_t thread;
    return thread_try(&thread, "http", run_loop, loop, why) && pthread_detach(thread) == 0;
}

bool http_load(failure *why)
{
    if (loop_count)
        return true;
    if (!curl_load(why))
        return false;
    pthread_mutex_lock(&lock);
    if (!loop_count) {
        curl.curl_global_init(CURL_GLOBAL_DEFAULT);
        size_t wanted = size_clamp(machine_allowance().milli_cpus / 1000 / CPUS_TO_A_LOOP, 1, MOST_LOOPS);
        while (loop_count < wanted && start_loop(&loops[loop_count], why))
            loop_count++;
    }
    pthread_mutex_unlock(&lock);
    return loop_count > 0;
}

http_call *http_call_new(const char *method, char *url)
{
    http_call *call = allocate(1, sizeof *call);
    *call = (http_call){.method = method, .bell = -1, .total_bytes = UNKNOWN_SIZE};
    call->url = url;
    return call;
}

void http_add_header(http_call *call, const char *name, const char *value)
{
    bytes_printf(&call->headers, "%s: %s", name, value);
    bytes_append(&call->headers, (span){(const uint8_t *)"", 1});
}

void http_start(http_call *call)
{
    static atomic_size_t turn;
    http_loop *loop = &loops[turn++ % loop_count];
    call->transfer = allocate(1, sizeof *call->transfer);
    *call->transfer = (http_transfer){call, .loop = loop};
    pthread_mutex_lock(&lock);
    queue_push(&loop->waiting, &call->link);
    pthread_mutex_unlock(&lock);
    curl.curl_multi_wakeup(loop->multi);
}

bool http_has_ended(const http_call *call)
{
    return call->transfer->has_ended;
}

static bool has_run_out(patience limit)
{
    return (limit.cancelled && *limit.cancelled) || (limit.until_ms && clock_ms() > limit.until_ms) ||
           (limit.stop_bell && poll(&(struct pollfd){*limit.stop_bell, POLLIN, 0}, 1, 0) > 0);
}

bool http_wait(const http_call *call, patience limit)
{
    if (http_has_ended(call))
        return true;
    pthread_mutex_lock(&lock);
    while (!http_has_ended(call) && !has_run_out(limit)) {
        uint64_t until_ms = clock_ms() + PATIENCE_STEP_MS;
        struct timespec until = {(time_t)(until_ms / 1000), (long)(until_ms % 1000) * 1000000};
        pthread_cond_clockwait(&some_call_ended, &lock, CLOCK_MONOTONIC, &until);
    }
    pthread_mutex_unlock(&lock);
    return http_has_ended(call);
}

static void stop(http_call *call)
{
    http_loop *loop = call->transfer->loop;
    pthread_mutex_lock(&lock);
    queue others = {0};
    for (http_call *each; (each = queue_pop(&loop->waiting));) {
        if (each == call)
            call->transfer->has_ended = true;
        else
            queue_push(&others, &each->link);
    }
    loop->waiting = others;
    call->transfer->is_unwanted = true;
    pthread_mutex_unlock(&lock);
    curl.curl_multi_wakeup(loop->multi);
    http_wait(call, (patience){0});
}

void http_call_free(http_call *call)
{
    if (!call)
        return;
    /* The bell is rung just after the end, under the lock, and its owner may be about to close it. */
    if (call->transfer && (call->bell >= 0 || !http_has_ended(call)))
        stop(call);
    void *const owned[] = {call->url,       call->headers.data, call->version.data, call->text.data,
                           call->etag.data, call->region.data,  call->mark.data,    call->trouble,
                           call->transfer,  call->own_body.data};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
    free(call);
}
