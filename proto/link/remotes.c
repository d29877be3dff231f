#include "proto/link/remotes.h"

#include "common/base/thread.h"

#include <stdlib.h>

/* A smaller payload is not worth compressing. */
#define COMPRESSED_FROM_BYTES KIB

struct remote {
    coder_line line; /* first, so that a task leads here */
    remote_set *set;
    link_route route;
    connection_state state;
    link_meter meter;
    bool is_closed, is_gone; /* by the monitor, and by a send that failed */
};

static void finish(coder_task *task)
{
    remote *end = (remote *)task->line;
    end->state = task->state_after;
    for (packet next; packet_queue_pop(&task->frames, &next);) {
        next.route = end->route;
        if (end->is_gone)
            packet_drop(&next);
        else
            end->is_gone = !frames_send(end->set->wire, &next);
    }
    for (packet next; packet_queue_pop(&task->packets, &next);) {
        next.route = end->route;
        packet_queue_push(&end->set->arrived, next);
    }
}

static void give(remote *end, coder_task task)
{
    task.line = &end->line;
    if (coder_pool_give(end->set->coders, &task))
        finish(&task);
}

void remotes_collect(coder_pool *coders)
{
    for (coder_task done; coders && coder_pool_collect(coders, &done);)
        finish(&done);
}

static remote *add_end(remote_set *set, link_route route)
{
    remote *end = allocate(1, sizeof *end);
    coder_task greeting = {.line = &end->line};
    *end = (remote){.line.codec = connection_new(set->tls, set->wire->routed, &greeting.frames),
                    .set = set,
                    .route = route};
    greeting.state_after = connection_look(end->line.codec);
    finish(&greeting);
    return APPEND(set->ends, set->count) = end;
}

static void remove_end(remote_set *set, size_t index)
{
    remote *end = set->ends[index];
    coder_pool_cancel(set->coders, &end->line);
    connection_free(end->line.codec);
    free(end);
    set->ends[index] = set->ends[--set->count];
}

void remotes_greet(remote_set *set)
{
    add_end(set, (link_route){0});
}

void remotes_clear(remote_set *set)
{
    while (set->count)
        remove_end(set, 0);
    free((void *)set->ends);
    set->ends = NULL;
    packet_queue_clear(&set->arrived);
}

static remote *find_end(const remote_set *set, const link_route *route)
{
    for (size_t i = 0; i < set->count; i++)
        if (!set->wire->routed || memcmp(&set->ends[i]->route, route, sizeof *route) == 0)
            return set->ends[i];
    return NULL;
}

bool remotes_know(const remote_set *set, const link_route *route)
{
    return find_end(set, route) != NULL;
}

bool remotes_send(remote_set *set, packet *outgoing)
{
    remote *end = find_end(set, &outgoing->route);
    if (!end || end->is_gone || end->state != CONNECTION_OPEN) {
        packet_drop(outgoing);
        return false;
    }
    bool compresses = buffer_span(outgoing->payload).size >= COMPRESSED_FROM_BYTES &&
                      link_meter_is_slow(&end->meter, &end->route, clock_ms());
    give(end, (coder_task){.input = *outgoing, .compresses = compresses});
    outgoing->header = outgoing->payload = NULL;
    return !end->is_gone;
}

void remotes_take(remote_set *set, packet frames)
{
    remote *end = find_end(set, &frames.route);
    if (!end && !set->wire->routed) {
        packet_drop(&frames);
        return;
    }
    end = end ? end : add_end(set, frames.route);
    end->route.descriptor = frames.route.descriptor;
    give(end, (coder_task){.is_incoming = true, .input = frames});
}

connection_state remotes_state(const remote_set *set)
{
    return set->ends[0]->state;
}

bool remotes_are_busy(const remote_set *set)
{
    return set->count && set->ends[0]->line.unfinished;
}

void remotes_note_closed(remote_set *set, int descriptor)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->ends[i]->route.descriptor == descriptor)
            set->any_closed = set->ends[i]->is_closed = true;
}

void remotes_forget_closed(remote_set *set)
{
    bool any_left = false;
    for (size_t i = set->any_closed ? set->count : 0; i-- > 0;) {
        if (set->ends[i]->is_closed && !set->ends[i]->line.unfinished)
            remove_end(set, i);
        else
            any_left |= set->ends[i]->is_closed;
    }
    set->any_closed = any_left;
}

bool remotes_have_admitted(const remote_set *set, int descriptor)
{
    for (size_t i = 0; i < set->count; i++) {
        const remote *end = set->ends[i];
        if (end->route.descriptor == descriptor && !end->is_closed && end->state == CONNECTION_OPEN)
            return true;
    }
    return false;
}
