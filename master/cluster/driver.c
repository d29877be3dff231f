#include "master/cluster/driver_state.h"

#include "common/base/thread.h"
#include "master/explain/console.h"
#include "master/output/outputs.h"

#include <signal.h>
#include <stdlib.h>

#define SMALL_TABLE_BYTES MIB

static void assign(driver *self, const scheduler_action *action)
{
    message task = {.kind = MESSAGE_PARTITION, .task = {.unit = action->unit, .muted = action->muted}};
    if (phase_reads_table(driver_phase(self))) {
        task.kind = MESSAGE_CHUNK;
        task.task.sections = self->in_hand.sections;
        task.task.section_count = self->in_hand.section_count;
        task.payload = self->in_hand.text;
        (task.payload ? self->result->master_read : self->result->workers_read)[self->chunks.table] = true;
    }
    driver_send(self, action->worker, &task);
    chunk_free(&(chunk){task.task.sections, task.task.section_count, NULL});
}

static void commit(driver *self, const scheduler_action *action)
{
    collector_commit(self->output, action->unit);
    driver_note_commit(self, action->unit);
    self->result->rows_out += action->rows;
    self->result->workers[action->worker].rows_out += action->rows;
}

static void drop(driver *self, const scheduler_action *action)
{
    cluster_note_trouble(self->team, action->worker, driver_complaint(self, action));
    cluster_drop(self->team, action->worker);
}

static void take_action(driver *self, const scheduler_action *action)
{
    switch (action->kind) {
    case ACTION_NEW_EPOCH:
        driver_start_epoch(self);
        self->has_failed |= !driver_check_loaded_files(self, &self->why);
        break;
    case ACTION_PLAN:
        scheduler_step(self->schedule, driver_begin_phase(self));
        break;
    case ACTION_ASSIGN:
        assign(self, action);
        break;
    case ACTION_SKIP:
        chunk_free(&self->in_hand);
        break;
    case ACTION_WARN:
        driver_warn(self, action);
        break;
    case ACTION_COMMIT:
        commit(self, action);
        break;
    case ACTION_END:
        for (size_t i = 0; i < self->view->member_count; i++)
            driver_send(self, self->view->members[i], &(message){.kind = MESSAGE_END});
        break;
    case ACTION_DROP:
        drop(self, action);
        break;
    case ACTION_FINISH:
        self->is_finishing = true;
        collector_finish(self->output);
        break;
    case ACTION_FAIL_TOO_FEW:
        cluster_fail_too_few(self->team, &self->why);
        break;
    case ACTION_FAIL_NO_PROGRESS:
        fail(&self->why, STATUS_SYSTEM,
             "three attempts in a row lost a worker before any work was done; see the workers' logs");
        break;
    case ACTION_FAIL_INPUT:
        break;
    }
    self->has_failed |= action->kind > ACTION_FINISH;
}

static void take_actions(driver *self)
{
    for (scheduler_action action; scheduler_next_action(self->schedule, &action);)
        take_action(self, &action);
}

static void step(driver *self, scheduler_event event)
{
    event.now_ms = clock_ms();
    scheduler_step(self->schedule, event);
    take_actions(self);
}

/* Keeps the failure if the scheduler finds it the earliest so far. */
static void step_bad_input(driver *self, scheduler_event event, const failure *why)
{
    event.now_ms = clock_ms();
    scheduler_step(self->schedule, event);
    if (self->view->has_bad_input && self->view->bad_unit == event.unit)
        self->why = *why;
    take_actions(self);
}

/* Only bad input can wait for other tasks. Nothing is tried again: a full disk would fill again. */
static void take_failure(driver *self, size_t worker, const failed_message *failed)
{
    bytes text = {0};
    show_append(&text, bytes_span(&failed->text));
    failure why;
    fail(&why, failed->status == STATUS_INPUT ? STATUS_INPUT : STATUS_SYSTEM, "%s", (const char *)text.data);
    bytes_free(&text);
    if (why.status == STATUS_INPUT) {
        step_bad_input(
            self, (scheduler_event){EVENT_BAD_INPUT, worker, self->view->epoch, .unit = failed->unit}, &why);
        return;
    }
    self->why = why;
    self->has_failed = true;
    if (!self->team->embedded)
        fail_within(&self->why, "worker %s", show_path(self->team->workers[worker].name).text);
}

/* Returns whether it kept the message. */
static bool take_message(driver *self, size_t worker, message *content)
{
    scheduler_event event = {.worker = worker, .epoch = content->epoch};
    switch (content->kind) {
    case MESSAGE_HEARTBEAT:
        event = driver_take_beat(self, worker, &content->spent);
        break;
    case MESSAGE_OUTPUT:
        self->unwritten_bytes[worker] += buffer_span(content->payload).size;
        collector_add(self->output, worker, content);
        return true;
    case MESSAGE_DONE:
        driver_count_unit(self, worker, &content->done);
        event.unit = content->done.unit;
        event.amount = content->done.rows_out;
        self->units_done++;
        collector_add(self->output, worker, content);
        event.kind = EVENT_DONE;
        step(self, event);
        return true;
    case MESSAGE_ENDED:
        driver_take_phase_end(self, &content->ended);
        event.kind = EVENT_ENDED;
        break;
    case MESSAGE_READY:
        event.kind = EVENT_READY;
        break;
    case MESSAGE_PEER_LOST:
        event.kind = EVENT_PEER_LOST;
        event.unit = content->lost_member;
        break;
    case MESSAGE_REACHED:
        driver_take_reach(self, &content->reach);
        return false;
    case MESSAGE_SURVEYED:
        ranges_take_answer(&self->chunks.cutter, &content->survey.range);
        objects_note_survey(&self->errands, &self->chunks.cutter, worker, &content->survey.range);
        return false;
    case MESSAGE_TICKET_WANTED:
        objects_take_ticket(&self->errands, worker, content,
                            self->plan->output.ordered ? content->ticket.unit : NO_OFFSET);
        return false;
    case MESSAGE_FAILED:
        take_failure(self, worker, &content->failed);
        return false;
    case MESSAGE_HEAVY:
        if (content->heavy.join < self->plan->join_count)
            explain_heavy_key(self->request->labels, content->heavy.join, &content->heavy.key,
                              self->result->rows_out);
        return false;
    default:
        cluster_note_trouble(self->team, worker, string_printf("broke the protocol"));
        return false;
    }
    step(self, event);
    return false;
}

static void hear_workers(driver *self)
{
    size_t worker;
    message *content;
    for (int i = 0;
         i < MESSAGES_IN_A_TURN && !self->has_failed && (content = cluster_receive(self->team, &worker)); i++)
        if (self->is_finishing || content->epoch != self->view->epoch || !take_message(self, worker, content))
            message_free(content);
    /* Once every unit is committed and counted, no worker can be missed. */
    while (!self->has_failed && cluster_find_trouble(self->team, &worker) && !self->is_finishing) {
        cluster_drop(self->team, worker);
        step(self, (scheduler_event){.kind = EVENT_LOST, .worker = worker});
    }
}

/* One more than the worker that should have the next chunk, or 0 if any will do. */
static size_t holder_of_next(driver *self)
{
    size_t holder = objects_holder_of_next(&self->errands, &self->chunks.cutter);
    phase step = driver_phase(self);
    /* Others would each have to call the one owner, which takes it longer than reading a small table. */
    bool is_for_owner = step.kind == PHASE_LOAD && self->plan->joins[step.join].partitions == 1 &&
                        !self->request->means->chunk_bytes &&
                        self->request->tables[self->chunks.table]->is_sized &&
                        self->request->tables[self->chunks.table]->estimated_bytes <= SMALL_TABLE_BYTES;
    return !holder && is_for_owner ? self->view->members[self->owners.homes[0].owner] + 1 : holder;
}

static void hand_out_chunks(driver *self)
{
    for (chunker_result result = CHUNKER_CHUNK;
         result == CHUNKER_CHUNK && scheduler_wants_chunk(self->schedule);) {
        size_t holder = holder_of_next(self);
        if (holder && !scheduler_has_room(self->schedule, holder - 1))
            break;
        failure why;
        result = epoch_input_next(&self->chunks, &self->in_hand, &why);
        if (result == CHUNKER_FAILED)
            step_bad_input(self, (scheduler_event){EVENT_INPUT_FAILED, .unit = NO_UNIT}, &why);
        else if (result == CHUNKER_CHUNK)
            step(self, (scheduler_event){EVENT_CHUNK, .unit = self->in_hand.sections[0].position,
                                         .extent = chunk_extent(&self->in_hand),
                                         .amount = buffer_span(self->in_hand.text).size, .pinned = holder});
        else if (result == CHUNKER_END)
            step(self, (scheduler_event){.kind = EVENT_INPUT_END});
    }
    for (message request = {.kind = MESSAGE_SURVEY};
         !self->view->has_bad_input && ranges_next_survey(&self->chunks.cutter, &request.survey);)
        driver_send(
            self,
            self->view->members[self->owners.homes[self->survey_turn++ % self->owners.partitions].owner],
            &request);
}

static void return_credit(driver *self)
{
    size_t turn = collector_take_turn(self->output);
    if (turn != NOBODY)
        driver_send(self, turn, &(message){.kind = MESSAGE_CREDIT, .bytes = CREDIT_TURN});
    for (size_t i = 0; i < self->view->member_count; i++) {
        size_t worker = self->view->members[i];
        uint64_t credit = collector_take_credit(self->output, worker);
        self->unwritten_bytes[worker] -= credit;
        if (credit)
            driver_send(self, worker, &(message){.kind = MESSAGE_CREDIT, .bytes = credit});
    }
}

/* False once the job is over. */
static bool take_turn(driver *self)
{
    bell_clear(self->bell);
    hear_workers(self);
    if (!self->has_failed && self->reach.is_settled)
        hand_out_chunks(self);
    if (self->has_failed || !objects_fill_tickets(&self->errands, self->request->outputs[STREAM_ROWS],
                                                  self->team, self->bell, &self->why)) {
        self->has_failed = true;
        return false;
    }
    return_credit(self);
    collector_state state = collector_check(self->output, &self->why);
    self->has_failed = state == COLLECTOR_FAILED;
    driver_show_progress(self);
    return state == COLLECTOR_BUSY;
}

/* The collector is in a write that lasts as long as its reader likes, as under a pager. Neither the message
 * nor the workers wait for that; the exit does, so that the last row is whole. */
static _Noreturn void fail_ahead_of_reader(driver *self)
{
    outputs_yield_to_signal();
    signal(SIGPIPE, SIG_IGN);
    console_error(&self->why);
    cluster_close(self->team, self->why.status);
    collector_stop(self->output);
    outputs_close();
    _Exit((int)self->why.status);
}

bool driver_run(const join_request *request, cluster *team, outcome *result, failure *why)
{
    driver *self = allocate(1, sizeof *self);
    self->request = request;
    self->plan = request->plan;
    self->team = team;
    self->result = result;
    driver_set_up(self);
    take_actions(self);
    while (take_turn(self))
        cluster_wait(team, self->bell);
    bool ok = !self->has_failed;
    if (!ok && !collector_halt(self->output))
        fail_ahead_of_reader(self);
    if (!ok)
        *why = self->why;
    driver_tear_down(self);
    free(self);
    return ok;
}
