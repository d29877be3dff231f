/* All that a stage knows of the thread that runs it. A stage's function that returns false has filled `why`,
 * unless the job was cancelled. */
#pragma once

#include "common/base/arena.h"
#include "common/base/group.h"
#include "proto/plan/grant.h"
#include "proto/plan/tally.h"

typedef struct {
    const job *plan;
    const grant *limits;
    const atomic_bool *cancelled;
    failure why;
    tally counts; /* this thread's */

    /* The unit that is being worked on. */
    uint64_t unit, rows_mapped, rows_out;
    bool muted; /* an earlier epoch committed it, so its rows are only counted */

    /* Working memory, which one stage uses at a time. */
    long_row_permit permit;
    size_t long_key_bytes; /* made for the row that is on its way through a chain */
    buffer *table;         /* the partition that is being joined or sorted */
    group loaded;          /* records from a store */
} stage_context;

/* `long_row_turn` is NULL for a thread that is alone. */
void stage_context_init(stage_context *context, const job *plan, const grant *limits,
                        const atomic_bool *cancelled, pthread_mutex_t *long_row_turn);
void stage_context_trim(stage_context *context); /* gives up `table` */
void stage_context_free(stage_context *context);

/* Returns context->table with this capacity, empty; or NULL, as buffer_try() does. */
buffer *stage_table(stage_context *context, size_t capacity);
bool stage_fail_long_row(stage_context *context, const char *what);
bool fail_damaged(failure *why, const char *cause);

static inline bool stage_is_cancelled(const stage_context *context)
{
    return atomic_load_explicit(context->cancelled, memory_order_relaxed);
}
