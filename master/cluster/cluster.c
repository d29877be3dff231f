#include "master/cluster/cluster.h"

#include "common/base/thread.h"
#include "master/explain/console.h"

#include <inttypes.h>
#include <stdlib.h>

enum { PROGRESS_INTERVAL_MS = 100 };

size_t cluster_live_count(const cluster *team)
{
    size_t live = 0;
    for (size_t i = 0; i < team->count; i++)
        live += cluster_is_live(team, i);
    return live;
}

unsigned cluster_most_threads(const cluster *team)
{
    size_t most = 0;
    for (size_t i = 0; i < team->count; i++)
        most = size_max(most, team->workers[i].facts.threads);
    return (unsigned)most;
}

void cluster_note_trouble(cluster *team, size_t worker, char *trouble)
{
    if (team->workers[worker].trouble)
        free(trouble);
    else
        team->workers[worker].trouble = trouble;
}

void cluster_send(cluster *team, size_t worker, message *content)
{
    channel *line = &team->workers[worker].line;
    if (line->link)
        channel_send(line, content);
    buffer_release(content->payload);
    content->payload = NULL;
}

static message *receive_from(cluster *team, size_t worker)
{
    channel *line = &team->workers[worker].line;
    for (message *content; cluster_is_live(team, worker) &&
                           (content = message_receive(line->link, &line->route, &line->bytes_received));
         message_free(content)) {
        if (content->version != PROTOCOL_VERSION)
            cluster_note_trouble(team, worker,
                                 string_printf("speaks protocol version %" PRIu64
                                               " and this master version %d; "
                                               "install the same mtjoin on both",
                                               content->version, PROTOCOL_VERSION));
        else if (!channel_accept(line, content))
            cluster_note_trouble(team, worker, string_printf("lost a message"));
        else if (content->kind == MESSAGE_GOODBYE)
            cluster_note_trouble(
                team, worker,
                string_printf(content->status == STATUS_OK
                                  ? "left the job"
                                  : "gave up the job after hearing nothing from this master"));
        else
            return content;
    }
    return NULL;
}

message *cluster_receive(cluster *team, size_t *worker)
{
    for (size_t tried = 0; tried < team->count; tried++) {
        *worker = team->turn++ % team->count;
        message *content = receive_from(team, *worker);
        if (content)
            return content;
    }
    return NULL;
}

static char *diagnose(const cluster *team, cluster_worker *worker, uint64_t now_ms)
{
    link_state state = link_check(worker->line.link);
    if (state == LINK_REFUSED)
        return string_printf("refused the link: it has another secret, or only one side has --insecure");
    if (state == LINK_HUNG_UP)
        return string_printf("hung up, as a worker of version 0.1 or another program would; update masters "
                             "and workers together");
    if (state == LINK_BROKEN)
        return string_printf("closed its link");
    link_watch_listen(&worker->watch, &worker->line.route, now_ms, &worker->line.heard_ms);
    if (now_ms > worker->line.heard_ms + team->options->timeout_ms)
        return string_printf("%s for %g s", state == LINK_UP ? "was silent" : "did not answer",
                             (double)team->options->timeout_ms / 1000);
    return NULL;
}

bool cluster_find_trouble(cluster *team, size_t *worker)
{
    uint64_t now_ms = clock_ms();
    bool must_beat = !team->embedded && now_ms >= team->beat_ms;
    if (must_beat)
        team->beat_ms = now_ms + heartbeat_interval_ms(team->options->timeout_ms);
    bool found = false;
    for (size_t i = team->count; i-- > 0;) {
        cluster_worker *member = &team->workers[i];
        if (!member->trouble && !team->embedded)
            member->trouble = diagnose(team, member, now_ms);
        if (must_beat && !member->trouble)
            cluster_send(team, i, &(message){.kind = MESSAGE_HEARTBEAT});
        if (member->trouble && member->line.link) {
            *worker = i;
            found = true;
        }
    }
    return found;
}

void cluster_drop(cluster *team, size_t worker)
{
    cluster_worker *member = &team->workers[worker];
    link_close(member->line.link);
    member->line.link = NULL;
    if (cluster_live_count(team) >= size_max(team->options->min_workers, 1))
        console_warn("worker %s %s; the job goes on without it", show_path(member->name).text,
                     member->trouble);
}

bool cluster_fail_too_few(const cluster *team, failure *why)
{
    bytes troubles = {0};
    for (size_t i = 0; i < team->count; i++)
        if (!cluster_is_live(team, i))
            bytes_printf(&troubles, "\n  %s %s", show_path(team->workers[i].name).text,
                         team->workers[i].trouble);
    size_t live = cluster_live_count(team);
    const char *list = (const char *)bytes_reserve(&troubles, 0) - troubles.size;
    if (live)
        fail(why, STATUS_SYSTEM, "only %zu of the %" PRIu32 " workers that --min-workers asks for %s left%s",
             live, team->options->min_workers, live == 1 ? "is" : "are", list);
    else
        fail(why, STATUS_SYSTEM, "no worker is left%s", list);
    bytes_free(&troubles);
    return false;
}

void cluster_wait(cluster *team, int bell)
{
    net_link *links[MAX_WORKERS];
    size_t count = 0;
    for (size_t i = 0; i < team->count; i++)
        if (cluster_is_live(team, i))
            links[count++] = team->workers[i].line.link;
    link_wait(links, count, &bell, bell >= 0,
              (int)size_min(heartbeat_interval_ms(team->options->timeout_ms), PROGRESS_INTERVAL_MS));
}
