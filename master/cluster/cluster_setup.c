/* Before and after a job: finding the workers, reserving their memory, and leaving. */
#include "master/cluster/cluster.h"

#include "common/base/descriptors.h"
#include "common/base/thread.h"
#include "master/explain/console.h"
#include "proto/plan/grant.h"

#include <stdlib.h>

enum { FIRST_BACKOFF_MS = 10, LAST_BACKOFF_MS = 500, QUIET_WAIT_MS = 5000, GOODBYE_WAIT_MS = 2000 };
enum { REFUSED_WAIT_MS = 1000 };

/* An embedded worker's two sockets and its bells are within what any process needs. */
static bool check_descriptors(size_t workers, unsigned io_threads, failure *why)
{
    size_t wanted = descriptors_to_start(io_threads) + workers * DESCRIPTORS_TO_CALL,
           available = descriptors_free();
    if (wanted <= available)
        return true;
    char *what = string_printf(workers > 1 ? "%zu workers" : "a join", workers);
    fail_for_descriptors(what, wanted, available, why);
    free(what);
    return false;
}

static bool open_network(cluster *team, const cluster_options *options, const shared_options *shared,
                         const worker_settings *embedded, failure *why)
{
    if (!options->workers)
        return check_descriptors(0, 0, why) && (team->net = network_new(NULL, 0, why)) &&
               (team->embedded = embedded_start(team->net, *embedded, why));
    if (!address_list_workers(options->workers, &team->addresses, &team->address_count, why))
        return false;
    unsigned threads = network_threads((unsigned)size_min(shared->threads, team->address_count));
    if (!check_descriptors(team->address_count, threads, why))
        return false;
    if (shared->insecure)
        return (team->net = network_new(NULL, threads, why)) != NULL;
    secret key;
    char *path = secret_path(shared->secret_file, why);
    bool ok = path && secret_read(path, &key, why) && (team->net = network_new(&key, threads, why));
    explicit_bzero(&key, sizeof key);
    free(path);
    return ok;
}

static bool call_workers(cluster *team, failure *why)
{
    team->count = team->embedded ? 1 : team->address_count;
    team->workers = allocate(team->count, sizeof *team->workers);
    uint64_t job_id = random_number();
    for (size_t i = 0; i < team->count; i++) {
        cluster_worker *worker = &team->workers[i];
        const worker_address *listed = team->embedded ? NULL : &team->addresses[i];
        *worker = (cluster_worker){
            listed ? listed->name : "embedded", listed ? listed->where : (address){.port = 0},
            listed ? listed->alias_group : 0, .line = {.job_id = job_id, .heard_ms = clock_ms()}};
        if (listed && !listed->resolved) {
            worker->trouble = string_printf("has a name that does not resolve");
        } else if (!(worker->line.link = link_connect(team->net, listed ? &worker->where : NULL, why))) {
            team->count = i; /* only these can be dismissed */
            return false;
        }
        cluster_send(team, i,
                     &(message){.kind = MESSAGE_HELLO,
                                .timeout_ms = (uint32_t)size_min(team->options->timeout_ms, UINT32_MAX)});
    }
    return true;
}

/* One host has addresses of several kinds, such as ::1 and 127.0.0.1, and its worker may listen on only one.
 * A name for many hosts has many addresses of one kind, and there a closed port is a missing worker. */
static bool is_unused_alias(const cluster *team, const cluster_worker *worker)
{
    if (!worker->alias_group || worker->trouble || !link_is_turned_away(worker->line.link))
        return false;
    bool name_has_answered = false;
    for (size_t i = 0; i < team->count; i++) {
        const cluster_worker *other = &team->workers[i];
        if (other->alias_group != worker->alias_group || !other->has_answered)
            continue;
        if (address_is_same_kind(&other->where, &worker->where))
            return false;
        name_has_answered = true;
    }
    return name_has_answered;
}

static bool all_have_answered(const cluster *team)
{
    for (size_t i = 0; i < team->count; i++)
        if (cluster_is_live(team, i) && !team->workers[i].has_answered &&
            !is_unused_alias(team, &team->workers[i]))
            return false;
    return true;
}

static bool was_reached_before(const cluster *team, size_t worker)
{
    for (size_t i = 0; cluster_is_live(team, worker) && i < worker; i++)
        if (cluster_is_live(team, i) && team->workers[i].facts.id == team->workers[worker].facts.id)
            return true;
    return false;
}

/* Workers that were started together listen within a moment of each other. */
static void give_up_on_refusers(cluster *team)
{
    size_t answered = 0;
    for (size_t i = 0; i < team->count; i++)
        answered += cluster_is_live(team, i) && team->workers[i].has_answered && !was_reached_before(team, i);
    for (size_t i = 0; answered >= size_max(team->options->min_workers, 1) && i < team->count; i++) {
        cluster_worker *worker = &team->workers[i];
        if (cluster_is_live(team, i) && !worker->facts.threads && link_is_turned_away(worker->line.link) &&
            !is_unused_alias(team, worker) && clock_ms() >= team->first_answer_ms + REFUSED_WAIT_MS)
            worker->trouble = string_printf("refused the connection");
    }
}

/* Until all have answered, if `for_answers`, or else until `until_ms`. */
static void listen_to_workers(cluster *team, bool for_answers, uint64_t until_ms)
{
    for (;;) {
        size_t from;
        for (message *answer; (answer = cluster_receive(team, &from)); message_free(answer)) {
            cluster_worker *worker = &team->workers[from];
            if (answer->kind == MESSAGE_WELCOME && !answer->worker.threads)
                cluster_note_trouble(team, from, string_printf("broke the protocol"));
            else if (answer->kind == MESSAGE_WELCOME)
                worker->facts = answer->worker;
            else if (answer->kind == MESSAGE_GRANT)
                worker->granted_bytes = answer->bytes < SMALLEST_GRANT_BYTES ? 0 : answer->bytes;
            if (answer->kind == MESSAGE_WELCOME && !team->first_answer_ms)
                team->first_answer_ms = clock_ms();
            worker->has_answered |= answer->kind == MESSAGE_WELCOME || answer->kind == MESSAGE_GRANT;
        }
        cluster_find_trouble(team, &from);
        give_up_on_refusers(team);
        if ((for_answers && all_have_answered(team)) || clock_ms() >= until_ms)
            return;
        cluster_wait(team, -1);
    }
}

static void ask_all(cluster *team, message question)
{
    for (size_t i = 0; i < team->count; i++) {
        team->workers[i].has_answered = false;
        cluster_send(team, i, &question);
    }
}

static void forget_repeats(cluster *team)
{
    bool is_repeat[MAX_WORKERS] = {false};
    for (size_t i = 0; i < team->count; i++)
        is_repeat[i] = is_unused_alias(team, &team->workers[i]) || was_reached_before(team, i);
    for (size_t i = team->count; i-- > 0;) {
        cluster_worker *worker = &team->workers[i];
        if (!is_repeat[i])
            continue;
        link_close(worker->line.link);
        memmove(worker, worker + 1, (--team->count - i) * sizeof *worker);
    }
}

bool cluster_open(cluster *team, const cluster_options *options, const shared_options *shared,
                  const worker_settings *embedded, failure *why)
{
    *team = (cluster){.options = options};
    if (!open_network(team, options, shared, embedded, why) || !call_workers(team, why))
        return false;
    listen_to_workers(team, true, UINT64_MAX);
    forget_repeats(team);
    return true;
}

static const cluster_worker *find_full(const cluster *team)
{
    for (size_t i = 0; i < team->count; i++)
        if (cluster_is_live(team, i) && !team->workers[i].granted_bytes)
            return &team->workers[i];
    return NULL;
}

bool cluster_reserve(cluster *team, uint64_t wanted_bytes, failure *why)
{
    uint64_t warn_ms = clock_ms() + QUIET_WAIT_MS;
    for (uint64_t backoff_ms = FIRST_BACKOFF_MS;; backoff_ms = size_min(2 * backoff_ms, LAST_BACKOFF_MS)) {
        ask_all(team, (message){.kind = MESSAGE_RESERVE, .bytes = wanted_bytes});
        listen_to_workers(team, true, UINT64_MAX);
        const cluster_worker *full = find_full(team);
        if (!full)
            break;
        if (clock_ms() > warn_ms) {
            console_warn("waiting for worker %s, whose memory is all in use by other jobs",
                         show_path(full->name).text);
            warn_ms = UINT64_MAX;
        }
        /* Holding some workers while waiting for others could deadlock with another master. */
        ask_all(team, (message){.kind = MESSAGE_RESERVE});
        listen_to_workers(team, false, clock_ms() + random_number() % backoff_ms);
    }
    for (size_t i = 0; i < team->count; i++)
        if (!cluster_is_live(team, i))
            cluster_drop(team, i);
    return cluster_live_count(team) >= size_max(team->options->min_workers, 1) ||
           cluster_fail_too_few(team, why);
}

bool cluster_check_unicode(const cluster *team, const job *plan, failure *why)
{
    const cluster_worker *first = NULL;
    for (size_t i = 0; (plan->keys.ignore_case || plan->keys.normalize) && i < team->count; i++) {
        const cluster_worker *worker = &team->workers[i];
        if (!cluster_is_live(team, i))
            continue;
        first = first ? first : worker;
        unsigned one = (unsigned)first->facts.unicode_version,
                 other = (unsigned)worker->facts.unicode_version;
        if (one != other)
            return fail(
                why, STATUS_SYSTEM,
                "worker %s has Unicode %u.%u and worker %s has %u.%u, so -i and --normalize could miss "
                "matches; install the same utf8proc on all workers",
                show_path(first->name).text, one / 100, one % 100, show_path(worker->name).text, other / 100,
                other % 100);
    }
    return true;
}

void cluster_dismiss(cluster *team, exit_status status)
{
    if (!team->is_dismissed)
        ask_all(team, (message){.kind = MESSAGE_GOODBYE, .status = status});
    team->is_dismissed = true;
}

void cluster_close(cluster *team, exit_status status)
{
    cluster_dismiss(team, status);
    /* A worker answers by leaving, once it has stopped writing. Closing any sooner could lose our word. */
    if (!team->embedded)
        listen_to_workers(team, true, clock_ms() + GOODBYE_WAIT_MS);
    embedded_stop(team->embedded);
    for (size_t i = 0; i < team->count; i++) {
        link_close(team->workers[i].line.link);
        free(team->workers[i].trouble);
    }
    network_free(team->net);
    address_list_free(team->addresses, team->address_count);
    free(team->workers);
}
