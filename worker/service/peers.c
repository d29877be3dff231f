#include "worker/service/peers.h"

#include "common/base/thread.h"
#include "proto/link/channel.h"
#include "proto/link/watch.h"

#include <stdlib.h>

enum { PINGS_IN_A_TIMEOUT = 5 };

typedef struct {
    channel out, in;
    link_watch out_watch, in_watch;
    uint64_t pinged_ms, answered_ms;
    bool is_lost;
} peer;

struct peers {
    network *net;
    job_run *run;
    const start_message *start;
    uint32_t epoch;
    uint64_t timeout_ms;
    peer *members;
    bool has_called;
};

peers *peers_new(network *net, net_link *listener, job_run *run, uint64_t timeout_ms)
{
    const message *start = run_start_message(run);
    peers *others = allocate(1, sizeof *others);
    *others = (peers){net,          run,        &start->start,
                      start->epoch, timeout_ms, .members = allocate(start->start.member_count, sizeof(peer))};
    for (size_t i = 0; i < others->start->member_count; i++)
        others->members[i] = (peer){.out.job_id = start->job_id, .in = {listener, .job_id = start->job_id}};
    return others;
}

void peers_free(peers *others)
{
    if (!others)
        return;
    for (size_t i = 0; i < others->start->member_count; i++)
        link_close(others->members[i].out.link);
    free(others->members);
    free(others);
}

/* Only the master can give up on a worker. */
static void report_lost(peers *others, size_t member)
{
    if (!others->members[member].is_lost)
        outbox_send(run_outbox(others->run), TO_MASTER,
                    (message){.kind = MESSAGE_PEER_LOST, .lost_member = (uint32_t)member});
    others->members[member].is_lost = true;
}

static void send_to(peers *others, size_t member, message *content)
{
    peer *other = &others->members[member];
    content->epoch = others->epoch;
    if (content->kind == MESSAGE_CREDIT) {
        /* If this is lost, the other worker is the one to notice. */
        channel_send(&other->in, content);
        other->answered_ms = clock_ms();
        return;
    }
    content->peer.sender = others->start->member;
    content->peer.receiver = (uint32_t)member;
    if (!other->out.link || !channel_send(&other->out, content))
        report_lost(others, member);
}

static void call(peers *others, size_t member)
{
    peer *other = &others->members[member];
    failure why;
    other->out.link = link_connect(others->net, &others->start->members[member], &why);
    if (!other->out.link)
        run_condemn(others->run, &why);
    other->out.heard_ms = other->pinged_ms = clock_ms();
    /* So the other worker knows the connection, and can watch it, before a long frame takes it up. */
    send_to(others, member, &(message){.kind = MESSAGE_PING});
}

void peers_send(peers *others, message *content)
{
    if (content->kind != MESSAGE_CREDIT && !others->members[content->destination].out.link)
        call(others, content->destination);
    send_to(others, content->destination, content);
    message_free(content);
}

void peers_deliver(peers *others, const link_route *route, message *content)
{
    size_t sender = content->peer.sender;
    if (content->epoch != others->epoch || content->peer.receiver != others->start->member ||
        sender >= others->start->member_count) {
        message_free(content);
        return;
    }
    peer *other = &others->members[sender];
    other->in.route = *route;
    bool ok = !other->is_lost && channel_accept(&other->in, content);
    if (ok && content->kind != MESSAGE_PING) {
        ok = run_deliver(others->run, content);
    } else {
        if (ok)
            send_to(others, sender, &(message){.kind = MESSAGE_CREDIT});
        message_free(content);
    }
    if (!ok)
        report_lost(others, sender);
}

/* Looking at a link takes system calls, and most of the time most links have nothing to say. */
static bool is_awaited(const peers *others, size_t member)
{
    return others->members[member].out.link && outbox_awaits_credit(run_outbox(others->run), member);
}

static void tend_outgoing(peers *others, size_t member, uint64_t now_ms)
{
    peer *other = &others->members[member];
    if (!is_awaited(others, member)) {
        other->out.heard_ms = other->pinged_ms = now_ms;
        return;
    }
    for (message *credit;
         (credit = message_receive(other->out.link, &other->out.route, &other->out.bytes_received));) {
        if (channel_accept(&other->out, credit) && credit->kind == MESSAGE_CREDIT)
            outbox_credit(run_outbox(others->run), member, credit->bytes);
        else
            report_lost(others, member);
        message_free(credit);
    }
    link_watch_listen(&other->out_watch, &other->out.route, now_ms, &other->out.heard_ms);
    link_state state = link_check(other->out.link);
    if (!is_awaited(others, member))
        return;
    if (state > LINK_UP || now_ms > other->out.heard_ms + others->timeout_ms) {
        report_lost(others, member);
    } else if (now_ms > other->pinged_ms + others->timeout_ms / PINGS_IN_A_TIMEOUT) {
        /* Credit waits for the other worker's disk, and the answer to this does not. */
        other->pinged_ms = now_ms;
        send_to(others, member, &(message){.kind = MESSAGE_PING});
    }
}

/* On a slow link a ping waits behind data, so bytes that keep coming get the same answer. */
static void tend_incoming(peers *others, size_t member, uint64_t now_ms)
{
    peer *other = &others->members[member];
    link_watch_listen(&other->in_watch, &other->in.route, now_ms, &other->in.heard_ms);
    if (other->in.heard_ms > other->answered_ms + others->timeout_ms / PINGS_IN_A_TIMEOUT)
        send_to(others, member, &(message){.kind = MESSAGE_CREDIT});
}

/* The handshakes then overlap the first chunks. Workers that own no partition seldom need each other, and
 * seldom need an owner before the scan ends. They wait until it begins, as the owner holds all up until then.
 */
static void call_ahead(peers *others)
{
    if (others->start->member >= others->start->plan.joins[0].partitions && !run_has_begun_scan(others->run))
        return;
    others->has_called = true;
    for (size_t i = 0; i < others->start->member_count; i++)
        if (i != others->start->member && !others->members[i].out.link &&
            size_min(i, others->start->member) < others->start->plan.joins[0].partitions)
            call(others, i);
}

void peers_tend(peers *others, uint64_t now_ms)
{
    /* Until the first phase begins, another worker may not have started the epoch, and would drop our words.
     */
    if (run_has_begun(others->run) && !others->has_called)
        call_ahead(others);
    for (size_t i = 0; i < others->start->member_count; i++) {
        if (others->members[i].out.link)
            tend_outgoing(others, i, now_ms);
        if (others->members[i].in.received)
            tend_incoming(others, i, now_ms);
    }
}

void peers_list_links(const peers *others, net_link ***links, size_t *count)
{
    for (size_t i = 0; i < others->start->member_count; i++)
        if (is_awaited(others, i) ||
            (others->members[i].out.link && link_is_connecting(others->members[i].out.link)))
            APPEND(*links, *count) = others->members[i].out.link;
}
