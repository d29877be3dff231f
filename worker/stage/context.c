#include "worker/stage/context.h"

void stage_context_init(stage_context *context, const job *plan, const grant *limits,
                        const atomic_bool *cancelled, pthread_mutex_t *long_row_turn)
{
    *context = (stage_context){
        plan, limits, cancelled,
        .permit = {long_row_turn, size_max(limits->batch_bytes, limits->table_bytes / 8), false}};
    tally_init(&context->counts, plan->table_count, 0);
}

void stage_context_trim(stage_context *context)
{
    buffer_release(context->table);
    context->table = NULL;
}

void stage_context_free(stage_context *context)
{
    stage_context_trim(context);
    group_free(&context->loaded);
    tally_free(&context->counts);
}

buffer *stage_table(stage_context *context, size_t capacity)
{
    if (capacity > context->limits->table_bytes)
        long_row_permit_take(&context->permit, capacity);
    if (!context->table || context->table->capacity < capacity) {
        stage_context_trim(context);
        context->table = buffer_try(capacity);
    }
    if (context->table)
        context->table->size = 0;
    return context->table;
}

bool stage_fail_long_row(stage_context *context, const char *what)
{
    return row_fail_too_long(what, context->plan->row_limit_bytes, "", &context->why);
}

bool fail_damaged(failure *why, const char *cause)
{
    return fail(why, STATUS_SYSTEM, "records were damaged on their way between workers or to disk: %s",
                cause);
}
