#include "proto/link/coders.h"

#include "common/base/thread.h"

#include <stdlib.h>
#include <unistd.h>

/* Less than this takes about as long as waking a thread. */
#define SMALL_TASK_BYTES (24 * KIB)

struct coder_pool {
    pthread_mutex_t lock;
    pthread_cond_t has_work, has_done;
    queue lines, done;
    atomic_bool any_done;
    bool is_stopping;
    int bell;
    pthread_t *threads;
    size_t thread_count;
};

static void do_task(coder_task *task, compressor **packer)
{
    connection *codec = task->line->codec;
    if (task->compresses && !*packer)
        *packer = compressor_new(COMPRESSION_ZSTD);
    if (task->is_incoming)
        connection_decode(codec, task->input, &task->frames, &task->packets);
    else
        connection_encode(codec, task->input, task->compresses ? *packer : NULL, &task->frames);
    task->input = (packet){0};
    task->state_after = connection_look(codec);
}

/* The lock is held. */
static void list_line(coder_pool *pool, coder_line *line)
{
    if (line->is_listed || line->is_running || !line->waiting.first)
        return;
    line->is_listed = true;
    queue_push(&pool->lines, &line->link);
}

static void *code(void *context)
{
    coder_pool *pool = context;
    compressor *packer = NULL;
    pthread_mutex_lock(&pool->lock);
    while (!pool->is_stopping) {
        coder_line *line = queue_pop(&pool->lines);
        if (!line) {
            /* An idle worker should hold nothing for the job before. */
            compressor_free(packer);
            packer = NULL;
            pthread_cond_wait(&pool->has_work, &pool->lock);
            continue;
        }
        coder_task *task = queue_pop(&line->waiting);
        line->is_listed = false;
        line->is_running = true;
        pthread_mutex_unlock(&pool->lock);
        do_task(task, &packer);
        pthread_mutex_lock(&pool->lock);
        line->is_running = false;
        list_line(pool, line);
        /* Most frames are the middle of a payload, and make nothing that the owner must see at once. */
        bool is_news = task->frames.first || task->packets.first || !line->is_listed;
        queue_push(&pool->done, &task->link);
        if (is_news && !atomic_exchange(&pool->any_done, true))
            bell_ring(pool->bell);
        pthread_cond_signal(&pool->has_done);
    }
    pthread_mutex_unlock(&pool->lock);
    compressor_free(packer);
    return NULL;
}

coder_pool *coder_pool_new(unsigned threads)
{
    coder_pool *pool = allocate(1, sizeof *pool);
    *pool = (coder_pool){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER,
                         .bell = bell_new()};
    while (pool->thread_count < threads)
        APPEND(pool->threads, pool->thread_count) = thread_start("coder", code, pool);
    return pool;
}

void coder_pool_free(coder_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->is_stopping = true;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->has_work);
    for (size_t i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i], NULL);
    close(pool->bell);
    free(pool->threads);
    free(pool);
}

int coder_pool_bell(const coder_pool *pool)
{
    return pool->bell;
}

static bool is_small(const coder_task *task)
{
    const connection *codec = task->line->codec;
    if (task->is_incoming)
        return connection_decoding_bytes(codec, &task->input) < SMALL_TASK_BYTES;
    return !task->compresses &&
           (!connection_is_encrypted(codec) || buffer_span(task->input.payload).size < SMALL_TASK_BYTES);
}

bool coder_pool_give(coder_pool *pool, coder_task *task)
{
    coder_line *line = task->line;
    if (!line->unfinished && is_small(task)) {
        do_task(task, &(compressor *){NULL});
        return true;
    }
    coder_task *queued = memcpy(allocate(1, sizeof *task), task, sizeof *task);
    line->unfinished++;
    pthread_mutex_lock(&pool->lock);
    queue_push(&line->waiting, &queued->link);
    list_line(pool, line);
    bool needs_thread = line->is_listed;
    pthread_mutex_unlock(&pool->lock);
    if (needs_thread)
        pthread_cond_signal(&pool->has_work);
    return false;
}

bool coder_pool_collect(coder_pool *pool, coder_task *done)
{
    if (!pool->any_done)
        return false;
    pthread_mutex_lock(&pool->lock);
    coder_task *task = queue_pop(&pool->done);
    if (!task) {
        pool->any_done = false;
        bell_clear(pool->bell);
    }
    pthread_mutex_unlock(&pool->lock);
    if (!task)
        return false;
    *done = *task;
    done->line->unfinished--;
    free(task);
    return true;
}

static void drop_task(coder_task *task)
{
    packet_drop(&task->input);
    packet_queue_clear(&task->frames);
    packet_queue_clear(&task->packets);
    free(task);
}

void coder_pool_cancel(coder_pool *pool, coder_line *line)
{
    if (!line->unfinished)
        return;
    pthread_mutex_lock(&pool->lock);
    while (line->waiting.first)
        drop_task(queue_pop(&line->waiting));
    queue lines = pool->lines;
    pool->lines = (queue){0};
    for (coder_line *other; (other = queue_pop(&lines));)
        if (other != line)
            queue_push(&pool->lines, &other->link);
    while (line->is_running)
        pthread_cond_wait(&pool->has_done, &pool->lock);
    queue done = pool->done;
    pool->done = (queue){0};
    for (coder_task *task; (task = queue_pop(&done));) {
        if (task->line == line)
            drop_task(task);
        else
            queue_push(&pool->done, &task->link);
    }
    pthread_mutex_unlock(&pool->lock);
}
