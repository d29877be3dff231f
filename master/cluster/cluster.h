/* The master's links to its workers, and the watch on whether they live. */
#pragma once

#include "master/cluster/embedded.h"
#include "proto/link/channel.h"
#include "proto/link/watch.h"
#include "proto/wire/message.h"
#include "worker/service/options.h"

typedef struct {
    const char *workers; /* for address_list_workers(); NULL for the embedded worker */
    uint64_t timeout_ms;
    uint32_t min_workers;
    bool shared_storage;
    bool status; /* there is then no table and no join */
} cluster_options;

typedef struct {
    const char *name;
    address where;
    size_t alias_group;
    channel line; /* has no link once the worker is dropped */
    link_watch watch;
    link_strain strain;
    worker_facts facts;
    size_t granted_bytes;
    bool has_answered;
    char *trouble; /* what is wrong with it, to follow its name; else NULL */
} cluster_worker;

typedef struct {
    const cluster_options *options;
    network *net;
    embedded_worker *embedded;
    worker_address *addresses;
    size_t address_count;
    cluster_worker *workers;
    size_t count, turn;
    uint64_t beat_ms, first_answer_ms;
    bool is_dismissed;
} cluster;

/* Calls every worker, and waits until each has answered or has trouble. One that is reached twice is listed
 * once. Close the cluster after a failure too. */
bool cluster_open(cluster *team, const cluster_options *options, const shared_options *shared,
                  const worker_settings *embedded, failure *why);
/* Waits until every worker has granted the job some memory, and warns of those that are left out. */
bool cluster_reserve(cluster *team, uint64_t wanted_bytes, failure *why);
/* Workers that fold one key differently would send it to different partitions. */
bool cluster_check_unicode(const cluster *team, const job *plan, failure *why);
/* Ends the job on every worker, without waiting. cluster_close() does that too. */
void cluster_dismiss(cluster *team, exit_status status);
void cluster_close(cluster *team, exit_status status);

/* A failure shows later, as trouble. */
void cluster_send(cluster *team, size_t worker, message *content);
/* The next message from any worker, or NULL. */
message *cluster_receive(cluster *team, size_t *worker);
/* Sends heartbeats. True, with a worker, if one has trouble and has not been dropped yet. */
bool cluster_find_trouble(cluster *team, size_t *worker);
void cluster_note_trouble(cluster *team, size_t worker, char *trouble); /* takes over the text */
/* Closes the link of a worker with trouble, and warns of it if the job can go on. */
void cluster_drop(cluster *team, size_t worker);
bool cluster_fail_too_few(const cluster *team, failure *why);
/* Sleeps until there may be news, or `bell` (unless negative) rings. */
void cluster_wait(cluster *team, int bell);

static inline bool cluster_is_live(const cluster *team, size_t worker)
{
    return !team->workers[worker].trouble;
}

size_t cluster_live_count(const cluster *team);
unsigned cluster_most_threads(const cluster *team);
