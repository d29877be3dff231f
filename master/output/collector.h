/* Writes what the workers send, on a thread of its own, so that a slow reader never makes the master silent.
 *
 * A unit's frames are held, in memory and then on disk, until the unit is committed. They are written as they
 * come only when no other attempt at the unit can follow. Calls take effect in the order in which they are
 * made. */
#pragma once

#include "master/output/destination.h"
#include "proto/wire/message.h"

typedef struct {
    destination *outputs[STREAM_COUNT]; /* NULL for a stream that is not wanted */
    compression packing[STREAM_COUNT];  /* what the collector must still compress */
    size_t workers, hold_bytes;
    size_t credit_bytes; /* less than this is not worth a message; it must be under a worker's window */
    const char *temp_dir;
    int bell; /* rung when there is credit, or the state has changed */
} collector_settings;

typedef struct collector collector;

collector *collector_start(const collector_settings *settings);
/* Drops what is not written yet. False if a write is still under way after a moment. */
bool collector_halt(collector *self);
void collector_stop(collector *self); /* halts it, waits for that write, and frees it */

/* Drops all that is held. `is_final` says that no later epoch is possible, and `long_bytes` is its
 * turnstile_threshold(). */
void collector_new_epoch(collector *self, bool is_final, size_t long_bytes);
/* From here on, units are numbered from 0 and commit in that order. */
void collector_expect_order(collector *self);
/* Takes over a MESSAGE_OUTPUT or MESSAGE_DONE. */
void collector_add(collector *self, size_t worker, message *content);
void collector_commit(collector *self, uint64_t unit);
void collector_finish(collector *self);

/* The bytes of this epoch that have been dealt with since the last call. */
uint64_t collector_take_credit(collector *self, size_t worker);
/* The worker that may now send a very long frame, once; or NOBODY. */
size_t collector_take_turn(collector *self);

typedef enum { COLLECTOR_BUSY, COLLECTOR_FINISHED, COLLECTOR_FAILED } collector_state;

collector_state collector_check(collector *self, failure *why);
