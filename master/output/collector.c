#include "master/output/collector.h"

#include "common/base/thread.h"
#include "master/output/held_unit.h"
#include "proto/link/turnstile.h"

#include <poll.h>
#include <stdlib.h>

enum { HALT_WAIT_MS = 200 };

typedef enum {
    COMMAND_EPOCH,
    COMMAND_EXPECT_ORDER,
    COMMAND_ADD,
    COMMAND_COMMIT,
    COMMAND_FINISH
} command_kind;

typedef struct {
    queue_link link;
    command_kind kind;
    uint64_t number; /* the worker, the unit, or an epoch's `long_bytes` */
    bool is_final;
    message *content;
    uint32_t epoch;
} command;

struct collector {
    collector_settings settings;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t has_command;
    queue commands;
    atomic_bool must_stop, has_stopped;
    uint32_t epoch;
    uint64_t *credits;
    size_t next_turn; /* the worker that is yet to be told, or NOBODY */
    collector_state state;

    /* The thread's own. */
    failure why;
    bool is_final, in_order;
    turnstile long_frames;
    size_t long_bytes;
    uint64_t next_in_order;
    held_unit *units;
    size_t unit_count;
    holding room;
    compressor *packers[STREAM_COUNT];
};

static bool write_frame(void *context, stream which, buffer *frame, failure *why)
{
    collector *self = context;
    frame = compressor_run(self->packers[which], frame);
    bool ok = !self->must_stop && destination_write(self->settings.outputs[which], buffer_span(frame), why);
    buffer_release(frame);
    return ok;
}

static held_unit *unit_named(collector *self, uint64_t unit)
{
    for (size_t i = 0; i < self->unit_count; i++)
        if (self->units[i].unit == unit)
            return &self->units[i];
    APPEND(self->units, self->unit_count) = held_unit_new(&self->room, unit);
    return &self->units[self->unit_count - 1];
}

static void forget(collector *self, held_unit *held)
{
    held_unit_free(held);
    *held = self->units[--self->unit_count];
}

static bool may_write_at_once(const collector *self, uint64_t unit)
{
    return self->is_final && (!self->in_order || unit == self->next_in_order);
}

static bool add(collector *self, message *content)
{
    if (content->kind == MESSAGE_OUTPUT && !content->payload)
        return true;
    held_unit *held =
        unit_named(self, content->kind == MESSAGE_DONE ? content->done.unit : content->output.unit);
    if (content->kind == MESSAGE_DONE) {
        bool is_whole = held->received_bytes == content->done.receipt.sent_bytes;
        held->receipt = content->done.receipt;
        content->done.receipt = (unit_receipt){0};
        if (!held->received_bytes && !held->receipt.part_name.size) /* it may be muted, and so never commit */
            forget(self, held);
        return is_whole || fail(&self->why, STATUS_SYSTEM, "a worker's rows did not all arrive");
    }
    if (!self->settings.outputs[content->output.which])
        return fail(&self->why, STATUS_SYSTEM, "a worker sent output that was not asked for");
    buffer *frame = content->payload;
    content->payload = NULL;
    held->received_bytes += frame->size;
    if (may_write_at_once(self, held->unit))
        return write_frame(self, content->output.which, frame, &self->why);
    return held_unit_add(held, content->output.which, frame, &self->why);
}

static bool commit(collector *self, uint64_t unit)
{
    held_unit *held = unit_named(self, unit);
    bool ok = held_unit_drain(held, write_frame, self, &self->why) &&
              (!held->receipt.part_name.size ||
               destination_adopt(self->settings.outputs[STREAM_ROWS], &held->receipt, &self->why));
    forget(self, held);
    self->next_in_order = unit + 1;
    if (ok && self->in_order && self->is_final)
        ok = held_unit_drain(unit_named(self, unit + 1), write_frame, self, &self->why);
    return ok;
}

static bool carry_out(collector *self, const command *next)
{
    switch (next->kind) {
    case COMMAND_EPOCH:
        while (self->unit_count)
            forget(self, self->units);
        self->is_final = next->is_final;
        self->long_bytes = next->number;
        self->in_order = false;
        turnstile_clear(&self->long_frames);
        return true;
    case COMMAND_EXPECT_ORDER:
        self->in_order = true;
        self->next_in_order = 0;
        return true;
    case COMMAND_ADD:
        return add(self, next->content);
    case COMMAND_COMMIT:
        return commit(self, next->number);
    default:
        return true;
    }
}

/* Takes the lock. */
static void do_command(collector *self, command *next)
{
    bool is_frame = next->kind == COMMAND_ADD && next->content->kind == MESSAGE_OUTPUT;
    size_t size = is_frame ? buffer_span(next->content->payload).size : 0;
    bool ok = carry_out(self, next);
    message_free(next->content);
    size_t turn =
        is_frame ? turnstile_pass(&self->long_frames, next->number, size, self->long_bytes) : NOBODY;
    pthread_mutex_lock(&self->lock);
    if (!ok || next->kind == COMMAND_FINISH)
        self->state = ok ? COLLECTOR_FINISHED : COLLECTOR_FAILED;
    bool is_news = self->state != COLLECTOR_BUSY;
    if (is_frame && next->epoch == self->epoch) {
        self->credits[next->number] += size;
        self->next_turn = turn == NOBODY ? self->next_turn : turn;
        is_news |= turn != NOBODY || self->credits[next->number] >= self->settings.credit_bytes;
    }
    if (is_news)
        bell_ring(self->settings.bell);
    free(next);
}

static void *collect(void *context)
{
    collector *self = context;
    pthread_mutex_lock(&self->lock);
    while (!self->must_stop && self->state == COLLECTOR_BUSY) {
        command *next = queue_pop(&self->commands);
        if (!next) {
            pthread_cond_wait(&self->has_command, &self->lock);
            continue;
        }
        pthread_mutex_unlock(&self->lock);
        do_command(self, next);
    }
    pthread_mutex_unlock(&self->lock);
    self->has_stopped = true;
    return NULL;
}

collector *collector_start(const collector_settings *settings)
{
    collector *self = allocate(1, sizeof *self);
    *self = (collector){*settings, .lock = PTHREAD_MUTEX_INITIALIZER, .has_command = PTHREAD_COND_INITIALIZER,
                        .credits = allocate(settings->workers, sizeof(uint64_t)),
                        .room = {settings->hold_bytes, settings->temp_dir}};
    for (int which = 0; which < STREAM_COUNT; which++)
        self->packers[which] = compressor_new(settings->packing[which]);
    self->thread = thread_start("collector", collect, self);
    return self;
}

static void ask_to_stop(collector *self)
{
    pthread_mutex_lock(&self->lock);
    self->must_stop = true;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_signal(&self->has_command);
}

bool collector_halt(collector *self)
{
    ask_to_stop(self);
    for (int waited_ms = 0; waited_ms < HALT_WAIT_MS && !self->has_stopped; waited_ms++)
        poll(NULL, 0, 1);
    return self->has_stopped;
}

void collector_stop(collector *self)
{
    ask_to_stop(self);
    pthread_join(self->thread, NULL);
    for (command *next; (next = queue_pop(&self->commands)); free(next))
        message_free(next->content);
    while (self->unit_count)
        forget(self, self->units);
    for (int which = 0; which < STREAM_COUNT; which++)
        compressor_free(self->packers[which]);
    free(self->units);
    turnstile_clear(&self->long_frames);
    free(self->credits);
    free(self);
}

static void add_command(collector *self, command given)
{
    command *next = allocate(1, sizeof *next);
    pthread_mutex_lock(&self->lock);
    if (given.kind == COMMAND_EPOCH) {
        self->epoch++;
        self->next_turn = NOBODY;
        memset(self->credits, 0, self->settings.workers * sizeof *self->credits);
    }
    *next = given;
    next->epoch = self->epoch;
    queue_push(&self->commands, &next->link);
    pthread_mutex_unlock(&self->lock);
    pthread_cond_signal(&self->has_command);
}

void collector_new_epoch(collector *self, bool is_final, size_t long_bytes)
{
    add_command(self, (command){.kind = COMMAND_EPOCH, .number = long_bytes, .is_final = is_final});
}

void collector_expect_order(collector *self)
{
    add_command(self, (command){.kind = COMMAND_EXPECT_ORDER});
}

void collector_add(collector *self, size_t worker, message *content)
{
    add_command(self, (command){.kind = COMMAND_ADD, .number = worker, .content = content});
}

void collector_commit(collector *self, uint64_t unit)
{
    add_command(self, (command){.kind = COMMAND_COMMIT, .number = unit});
}

void collector_finish(collector *self)
{
    add_command(self, (command){.kind = COMMAND_FINISH});
}

uint64_t collector_take_credit(collector *self, size_t worker)
{
    pthread_mutex_lock(&self->lock);
    uint64_t credit = self->credits[worker] >= self->settings.credit_bytes ? self->credits[worker] : 0;
    self->credits[worker] -= credit;
    pthread_mutex_unlock(&self->lock);
    return credit;
}

size_t collector_take_turn(collector *self)
{
    pthread_mutex_lock(&self->lock);
    size_t worker = self->next_turn;
    self->next_turn = NOBODY;
    pthread_mutex_unlock(&self->lock);
    return worker;
}

collector_state collector_check(collector *self, failure *why)
{
    pthread_mutex_lock(&self->lock);
    collector_state state = self->state;
    if (state == COLLECTOR_FAILED)
        *why = self->why;
    pthread_mutex_unlock(&self->lock);
    return state;
}
