/* How fast each worker is.
 *
 * At first that is the CPUs that it may use. Its pace is then measured in rounds of heartbeats: the CPU time
 * that it got, over what the tasks in its hands could have used, and in reading also the bytes that this time
 * got through. So a long unit is no sign of slowness, and a busy neighbour, a slow disk or a slow link is.
 * Only the ratio to other workers counts, and only when several rounds agree, so a load on them all changes
 * nothing. */
#pragma once

#include "common/base/bytes.h"
#include "proto/plan/effort.h"

typedef struct {
    unsigned max_tasks; /* that it may hold; 0 for one that is already lost */
    unsigned lanes;
    uint32_t milli_cpus;
} worker_size;

typedef struct pace_book pace_book;

pace_book *pace_new(const worker_size *sizes, size_t workers); /* copies them */
void pace_free(pace_book *book);

/* Forgets the round that is under way. Borrows `members` until the next call. */
void pace_begin_epoch(pace_book *book, const size_t *members, size_t member_count, uint64_t now_ms);
/* From now on the worker has this many tasks in hand. */
void pace_hold(pace_book *book, size_t worker, unsigned tasks, uint64_t now_ms);
void pace_note_chunk(pace_book *book, size_t worker, uint64_t extent);
void pace_note_other_work(pace_book *book); /* a phase without chunks begins or ends */
/* `is_held_up` says that the master or the output's reader was what the workers waited for. Returns the
 * length of the round that this ends, or 0. */
uint64_t pace_hear(pace_book *book, size_t worker, const effort *spent, bool is_held_up, uint64_t now_ms);

/* In thousandths of a CPU, and at least 1. */
uint32_t pace_of(const pace_book *book, size_t worker);
/* What is measured of its pace, over what its CPUs promised: at most 1. */
double pace_factor(const pace_book *book, size_t worker);
/* Side by side with others, it did so little that no load on a healthy machine would explain it. */
bool pace_is_far_slower(const pace_book *book, size_t worker);
