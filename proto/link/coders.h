/* Threads that encrypt and compress for a network's connections. Each connection's tasks are done in order,
 * and those of different connections side by side. Only the thread that owns the links calls these. */
#pragma once

#include "proto/link/connection.h"

typedef struct coder_pool coder_pool;

/* One connection's tasks. Zeroed but for `codec`, it has none. */
typedef struct {
    queue_link link;
    connection *codec;
    size_t unfinished; /* given, and not yet collected */
    queue waiting;
    bool is_listed, is_running;
} coder_line;

typedef struct {
    queue_link link;
    coder_line *line;
    bool is_incoming, compresses;
    packet input;
    queue frames, packets; /* what it made */
    connection_state state_after;
} coder_task;

coder_pool *coder_pool_new(unsigned threads);
void coder_pool_free(coder_pool *pool); /* after its lines are cancelled; takes NULL */
/* Readable when there is something to collect. */
int coder_pool_bell(const coder_pool *pool);

/* Takes over the task's input. True if it was so small that it has been done here and now. */
bool coder_pool_give(coder_pool *pool, coder_task *task);
/* A task that a thread has done, or false. */
bool coder_pool_collect(coder_pool *pool, coder_task *done);
/* Drops a line's tasks, after waiting for the one that is being done. */
void coder_pool_cancel(coder_pool *pool, coder_line *line);
