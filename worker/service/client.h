/* A client is one master's job on this worker: its channel, its grant of memory, and the run of its latest
 * epoch. Only the service's thread uses these, and none of them blocks. */
#pragma once

#include "proto/link/channel.h"
#include "proto/link/watch.h"
#include "worker/service/peers.h"

/* What a worker's clients share. */
typedef struct {
    const worker_settings *settings;
    network *net;
    net_link *listener;
    int bell;
    worker_facts facts;
    size_t free_descriptors; /* that no job was promised */
    uint64_t refused_ms;     /* when a job last found no memory here */
} worker_state;

typedef struct {
    worker_state *worker;
    channel master;
    uint64_t timeout_ms, beat_ms;
    link_watch watch;
    size_t granted_bytes, descriptors;
    job_run *run;
    keepsake *kept;      /* from the last run, for the next */
    uint64_t process_us; /* at the last heartbeat */
    pthread_t cleaner;   /* frees a run that has stopped */
    bool is_cleaning;
    atomic_bool is_cleaned;
    peers *others;           /* NULL once the run is cancelled */
    message *start;          /* of the next epoch, which waits for the last one's memory */
    const char *end;         /* why it is leaving, for the log; else NULL */
    exit_status last_status; /* STATUS_SYSTEM if it gave up on a master that may come back */
    bool is_done;            /* the job succeeded */
    bool is_doomed;          /* the master has been told that the run cannot go on */
    double since_seconds;
    uint64_t rows_mapped, rows_out;
    uint32_t epoch;
} client;

client *client_new(worker_state *worker, const link_route *route, const message *hello);
/* Takes over a message from the master. */
void client_deliver(client *self, message *content);
/* Sends what the run has queued, and keeps the timers. False once the client has left. */
bool client_tend(client *self, uint64_t now_ms);
void client_drop(client *self, const char *reason);
void client_free(client *self);

/* How soon client_tend() must be called again, or -1 if only when something happens. */
int client_patience_ms(const client *self);
