#include "worker/run/outbox.h"

#include "common/base/thread.h"
#include "proto/link/turnstile.h"

#include <stdlib.h>

typedef struct {
    uint64_t owed_bytes, window_bytes;
    unsigned turns_asked, turns_given;
} account;

struct post {
    pthread_mutex_t lock;
    pthread_cond_t credited;
    int bell;
    bool closed;
    message_queue queue;
    size_t members, long_bytes;
    account *accounts; /* each member's, then the master's */
};

post *post_new(int bell, size_t members, size_t master_window_bytes, size_t peer_window_bytes,
               size_t long_bytes)
{
    post *office = allocate(1, sizeof *office);
    *office = (post){PTHREAD_MUTEX_INITIALIZER,
                     PTHREAD_COND_INITIALIZER,
                     bell,
                     .members = members,
                     .long_bytes = long_bytes,
                     .accounts = allocate(members + 1, sizeof(account))};
    for (size_t i = 0; i <= members; i++)
        office->accounts[i].window_bytes = i < members ? peer_window_bytes : master_window_bytes;
    return office;
}

void post_free(post *office)
{
    message_queue_clear(&office->queue);
    free(office->accounts);
    free(office);
}

static account *account_of(post *office, size_t party)
{
    return &office->accounts[size_min(party, office->members)];
}

/* The lock is held. */
static void enqueue(post *office, size_t to, message content)
{
    message *queued = allocate(1, sizeof *queued);
    *queued = content;
    if (to != TO_MASTER)
        queued->member = (uint32_t)to;
    message_queue_push(&office->queue, queued);
}

static void wait_for_turn(post *office, size_t to, message content)
{
    account *receiver = account_of(office, to);
    content.payload = NULL;
    enqueue(office, to, content);
    bell_ring(office->bell);
    unsigned ticket = ++receiver->turns_asked;
    while (receiver->turns_given < ticket && !office->closed)
        pthread_cond_wait(&office->credited, &office->lock);
}

bool post_send(post *office, size_t to, message content)
{
    account *receiver = account_of(office, to);
    size_t size = buffer_span(content.payload).size;
    pthread_mutex_lock(&office->lock);
    if (size > office->long_bytes)
        wait_for_turn(office, to, content);
    while (size && receiver->owed_bytes >= receiver->window_bytes && !office->closed)
        pthread_cond_wait(&office->credited, &office->lock);
    receiver->owed_bytes += size;
    bool open = !office->closed, was_idle = !office->queue.first;
    enqueue(office, to, content);
    pthread_mutex_unlock(&office->lock);
    if (was_idle)
        bell_ring(office->bell);
    return open;
}

bool post_wait_stored(post *office)
{
    pthread_mutex_lock(&office->lock);
    for (size_t i = 0; i < office->members; i++)
        while (office->accounts[i].owed_bytes && !office->closed)
            pthread_cond_wait(&office->credited, &office->lock);
    bool open = !office->closed;
    pthread_mutex_unlock(&office->lock);
    return open;
}

message_queue post_collect(post *office)
{
    pthread_mutex_lock(&office->lock);
    message_queue queue = office->queue;
    office->queue = (message_queue){0};
    pthread_mutex_unlock(&office->lock);
    return queue;
}

void post_credit(post *office, size_t from, uint64_t credited_bytes)
{
    account *receiver = account_of(office, from);
    pthread_mutex_lock(&office->lock);
    if (credited_bytes == CREDIT_TURN)
        receiver->turns_given++;
    else
        receiver->owed_bytes -= size_min(credited_bytes, receiver->owed_bytes);
    pthread_mutex_unlock(&office->lock);
    pthread_cond_broadcast(&office->credited);
}

bool post_awaits_credit(post *office, size_t from)
{
    pthread_mutex_lock(&office->lock);
    const account *receiver = account_of(office, from);
    bool awaits = receiver->owed_bytes || receiver->turns_given < receiver->turns_asked;
    pthread_mutex_unlock(&office->lock);
    return awaits;
}

void post_close(post *office)
{
    pthread_mutex_lock(&office->lock);
    office->closed = true;
    pthread_cond_broadcast(&office->credited);
    pthread_mutex_unlock(&office->lock);
}
