/* One master's stay on this worker: its channel, its grant of memory, and the run of its latest epoch. Only
 * the service's thread uses these, and none of them blocks. */
#pragma once

#include "proto/link/watch.h"
#include "worker/service/peers.h"

/* What a worker's tenants share. */
typedef struct {
    const worker_settings *settings;
    network *net;
    net_link *listener;
    int bell;
    worker_facts facts;
    uint64_t refused_ms; /* when a job last found no memory here */
} premises;

typedef struct {
    premises *host;
    channel master;
    uint64_t timeout_ms, beat_ms;
    link_watch watch;
    size_t granted_bytes;
    job_run *run;
    pthread_t sweeper; /* frees a run that has stopped */
    bool is_sweeping;
    atomic_bool is_swept;
    peers *others;        /* NULL once the run is cancelled */
    message *start;       /* of the next epoch, which waits for the last one's memory */
    const char *end;      /* why it is leaving, for the log; else NULL */
    exit_status farewell; /* STATUS_SYSTEM if it gave up on a master that may come back */
    bool is_done;         /* the job succeeded */
    double since_seconds;
    uint64_t rows_mapped, rows_out;
    uint32_t epoch;
} tenant;

tenant *tenant_new(premises *host, const link_route *route, const message *hello);
/* Takes over a message from the master. */
void tenant_deliver(tenant *guest, message *content);
/* Sends what the run has posted, and keeps the timers. False once the tenant has left. */
bool tenant_tend(tenant *guest, uint64_t now_ms);
void tenant_evict(tenant *guest, const char *reason);
void tenant_free(tenant *guest);

/* How soon tenant_tend() must be called again, or -1 if only when something happens. */
int tenant_patience_ms(const tenant *guest);
