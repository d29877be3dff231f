#include "worker/stage/outbox.h"

#include "common/base/thread.h"
#include "proto/link/turnstile.h"

#include <stdlib.h>

typedef struct {
    uint64_t owed_bytes, window_bytes;
    unsigned turns_asked, turns_given;
} account;

struct outbox {
    pthread_mutex_t lock;
    pthread_cond_t credited;
    int bell;
    bool closed;
    uint32_t phase;
    queue waiting;
    size_t members, long_bytes;
    account *accounts; /* each member's, then the master's */
    unsigned waiters, waiters_on_peers;
    double counted_seconds, on_peers_seconds;
};

outbox *outbox_new(int bell, size_t members, size_t master_window_bytes, size_t peer_window_bytes,
                   size_t long_bytes)
{
    outbox *box = allocate(1, sizeof *box);
    *box = (outbox){PTHREAD_MUTEX_INITIALIZER,
                    PTHREAD_COND_INITIALIZER,
                    bell,
                    .members = members,
                    .long_bytes = long_bytes,
                    .accounts = allocate(members + 1, sizeof(account))};
    for (size_t i = 0; i <= members; i++)
        box->accounts[i].window_bytes = i < members ? peer_window_bytes : master_window_bytes;
    return box;
}

void outbox_free(outbox *box)
{
    message_queue_clear(&box->waiting);
    free(box->accounts);
    free(box);
}

static account *account_of(outbox *box, size_t party)
{
    return &box->accounts[size_min(party, box->members)];
}

/* The lock is held, for this and the next three. */
static void count_waiting(outbox *box)
{
    double now = clock_seconds();
    box->on_peers_seconds += box->waiters_on_peers * (now - box->counted_seconds);
    box->counted_seconds = now;
}

static void await_credit(outbox *box, size_t from)
{
    count_waiting(box);
    box->waiters++;
    box->waiters_on_peers += from != TO_MASTER;
    pthread_cond_wait(&box->credited, &box->lock);
    count_waiting(box);
    box->waiters--;
    box->waiters_on_peers -= from != TO_MASTER;
}

static void enqueue(outbox *box, size_t to, message content)
{
    message *queued = allocate(1, sizeof *queued);
    *queued = content;
    queued->destination = to;
    if (message_is_between_workers(content.kind))
        queued->peer.phase = box->phase;
    queue_push(&box->waiting, &queued->link);
}

static void wait_for_turn(outbox *box, size_t to, message content)
{
    account *receiver = account_of(box, to);
    content.payload = NULL;
    enqueue(box, to, content);
    bell_ring(box->bell);
    unsigned ticket = ++receiver->turns_asked;
    while (receiver->turns_given < ticket && !box->closed)
        await_credit(box, to);
}

bool outbox_send(outbox *box, size_t to, message content)
{
    account *receiver = account_of(box, to);
    size_t size = buffer_span(content.payload).size;
    pthread_mutex_lock(&box->lock);
    if (size > box->long_bytes)
        wait_for_turn(box, to, content);
    while (size && receiver->owed_bytes >= receiver->window_bytes && !box->closed)
        await_credit(box, to);
    receiver->owed_bytes += size;
    bool open = !box->closed, was_idle = !box->waiting.first;
    enqueue(box, to, content);
    pthread_mutex_unlock(&box->lock);
    if (was_idle)
        bell_ring(box->bell);
    return open;
}

void outbox_set_phase(outbox *box, uint32_t index)
{
    pthread_mutex_lock(&box->lock);
    box->phase = index;
    pthread_mutex_unlock(&box->lock);
}

bool outbox_wait_stored(outbox *box)
{
    pthread_mutex_lock(&box->lock);
    for (size_t i = 0; i < box->members; i++)
        while (box->accounts[i].owed_bytes && !box->closed)
            await_credit(box, i);
    bool open = !box->closed;
    pthread_mutex_unlock(&box->lock);
    return open;
}

queue outbox_collect(outbox *box)
{
    pthread_mutex_lock(&box->lock);
    queue taken = box->waiting;
    box->waiting = (queue){0};
    pthread_mutex_unlock(&box->lock);
    return taken;
}

void outbox_credit(outbox *box, size_t from, uint64_t credited_bytes)
{
    account *receiver = account_of(box, from);
    pthread_mutex_lock(&box->lock);
    if (credited_bytes == CREDIT_TURN)
        receiver->turns_given++;
    else
        receiver->owed_bytes -= size_min(credited_bytes, receiver->owed_bytes);
    pthread_mutex_unlock(&box->lock);
    pthread_cond_broadcast(&box->credited);
}

bool outbox_awaits_credit(outbox *box, size_t from)
{
    pthread_mutex_lock(&box->lock);
    const account *receiver = account_of(box, from);
    bool awaits = receiver->owed_bytes || receiver->turns_given < receiver->turns_asked;
    pthread_mutex_unlock(&box->lock);
    return awaits;
}

outbox_waits outbox_measure_waits(outbox *box)
{
    pthread_mutex_lock(&box->lock);
    count_waiting(box);
    outbox_waits waits = {box->waiters > 0, (uint64_t)(box->on_peers_seconds * 1e6)};
    pthread_mutex_unlock(&box->lock);
    return waits;
}

void outbox_close(outbox *box)
{
    pthread_mutex_lock(&box->lock);
    box->closed = true;
    pthread_cond_broadcast(&box->credited);
    pthread_mutex_unlock(&box->lock);
}
