/* What the driver's files share. */
#pragma once

#include "master/cluster/driver.h"
#include "master/cluster/driver_objects.h"
#include "master/output/collector.h"
#include "master/plan/budget.h"
#include "master/schedule/ledger.h"
#include "proto/link/turnstile.h"

typedef struct {
    size_t next_file, files_asked;
    bool is_out_of_reach;
} table_reach;

typedef struct {
    table_reach tables[MAX_TABLES];
    size_t answers_due;
    bool is_settled;
} reach_state;

typedef struct {
    const join_request *request;
    const job *plan;
    cluster *team;
    outcome *result;
    int bell;
    placement where;
    input_settings input_settings[MAX_TABLES];
    reach_state reach;
    epoch_input chunks;
    worker_size *sizes_of_workers;
    scheduler *schedule;
    const scheduler_view *view;
    collector *output;

    /* What the workers said at the end of the phase before. */
    part_size sizes[MAX_PARTITIONS];
    sample sort_keys;
    uint32_t ranges; /* 0 until they are chosen; `sort_keys` is then kept for later epochs */

    /* What later epochs skip. */
    bytes finished_partitions, finished_ranges;
    ledger kept;

    double start_seconds;
    uint64_t start_cpu_us, workers_cpu_us;
    uint64_t *unwritten_bytes; /* by worker: output that has come, and has had no credit yet */

    ownership owners; /* of this phase's partitions, of the ranges from their spreading on, or of turns at
                         surveys */
    bool is_in_phase;
    uint64_t units_done, unit_count;
    chunk in_hand; /* between EVENT_CHUNK and its ACTION_ASSIGN */
    size_t survey_turn;
    object_errands errands;

    bool is_finishing, has_failed;
    failure why;
} driver;

void driver_set_up(driver *self);
void driver_size_input(driver *self, size_t table, bool workers_read);
void driver_tear_down(driver *self);

static inline phase driver_phase(const driver *self)
{
    return phase_at(self->plan, self->view->phase);
}

/* Sends a message of this epoch. */
void driver_send(driver *self, size_t worker, message *content);
void driver_start_epoch(driver *self);
/* Begins the scheduler's phase on every member, and returns its EVENT_PLANNED. */
scheduler_event driver_begin_phase(driver *self);
void driver_take_phase_end(driver *self, const ended_message *ended);
void driver_show_progress(const driver *self);

/* driver_reach.c */
/* Starts on the phase's table, once it is settled who reads it. */
void driver_begin_input(driver *self);
void driver_take_reach(driver *self, const reach_message *answer);

/* driver_recovery.c */
bool driver_is_resumable(const driver *self); /* from this phase */
bool driver_counts_fit(const driver *self, const tally *counts);
void driver_count_unit(driver *self, size_t worker, const done_message *done); /* before its event */
void driver_note_commit(driver *self, uint64_t unit);
/* Whether the files that this epoch does not read again are unchanged. */
bool driver_check_loaded_files(const driver *self, failure *why);

/* driver_pace.c */
static inline uint64_t driver_patience_ms(const driver *self)
{
    /* A healthy disk can take longer over one write than a healthy link over a heartbeat. */
    return size_max(3 * self->team->options->timeout_ms, 3000);
}

phase_outlook driver_outlook(const driver *self);
scheduler_event driver_take_beat(driver *self, size_t worker, const effort *spent);
char *driver_complaint(const driver *self, const scheduler_action *action); /* to follow the worker's name */
void driver_warn(const driver *self, const scheduler_action *action);
void driver_warn_if_master_limits(const driver *self);
