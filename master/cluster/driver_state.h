/* What the driver's files share. */
#pragma once

#include "master/cluster/driver.h"
#include "master/output/collector.h"
#include "master/plan/budget.h"
#include "master/schedule/scheduler.h"
#include "proto/link/turnstile.h"

typedef struct {
    const join_request *request;
    const job *plan;
    cluster *team;
    outcome *result;
    int bell;
    placement where;
    input_settings input_settings[MAX_TABLES];
    epoch_input chunks;
    scheduler *schedule;
    const scheduler_view *view;
    collector *output;

    /* What the workers said at the end of the phase before. */
    part_size sizes[MAX_PARTITIONS];
    sample sort_keys;
    uint32_t ranges; /* 0 until they are chosen; `sort_keys` is then kept for later epochs */

    bool is_in_phase;
    uint64_t units_done, unit_count;
    chunk in_hand; /* between EVENT_CHUNK and its ACTION_ASSIGN */
    size_t survey_turn;

    bool is_finishing, has_failed;
    failure why;
} driver;

void driver_set_up(driver *self);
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
