#include "worker/run/lane.h"

#include <stdlib.h>

#define ARENA_BLOCK_BYTES (128 * KIB)

void lane_init(lane *self, job_run *run)
{
    *self = (lane){.run = run, .stages = allocate(run->plan->join_count + 1, sizeof(stage))};
    tally_init(&self->counts, run->plan->table_count, 0);
}

void arena_free(arena *made)
{
    while (made->block_count)
        buffer_release(made->blocks[--made->block_count]);
    free((void *)made->blocks);
    *made = (arena){0};
}

static void drop_buffers(lane *self)
{
    for (size_t i = 0; i <= self->run->plan->join_count; i++)
        arena_free(&self->stages[i].made);
    arena_free(&self->made);
    buffer_release(self->text);
    buffer_release(self->table);
    self->text = self->table = NULL;
}

void lane_free(lane *self)
{
    drop_buffers(self);
    for (stage *each = self->stages; each <= self->stages + self->run->plan->join_count; each++) {
        group_free(&each->input);
        group_free(&each->fetched);
        router_free(&each->route);
    }
    free(self->stages);
    group_free(&self->source);
    tally_free(&self->counts);
    outlet_free(&self->out);
    scanned_rows_free(self->rows);
    shared_file_close(&self->file);
}

void lane_rest(lane *self)
{
    if (!self->holds_long_row)
        return;
    drop_buffers(self);
    self->holds_long_row = false;
    pthread_mutex_unlock(&self->run->long_row_lock);
}

void lane_will_hold(lane *self, size_t size)
{
    const grant *limits = &self->run->limits;
    if (self->holds_long_row || size <= size_max(limits->batch_bytes, limits->table_bytes / 8))
        return;
    pthread_mutex_lock(&self->run->long_row_lock);
    self->holds_long_row = true;
}

buffer *lane_table(lane *self, size_t capacity)
{
    if (capacity > self->run->limits.table_bytes)
        lane_will_hold(self, capacity);
    if (!self->table || self->table->capacity < capacity) {
        buffer_release(self->table);
        self->table = buffer_new(capacity);
    }
    self->table->size = 0;
    return self->table;
}

bool lane_fail_long_row(lane *self, const char *what)
{
    return row_fail_too_long(what, self->run->plan->row_limit_bytes, "", &self->why);
}

void arena_grow(lane *self, arena *made, size_t size)
{
    lane_will_hold(self, size);
    buffer *block = buffer_new(size_max(size, buffer_fit(ARENA_BLOCK_BYTES)));
    APPEND(made->blocks, made->block_count) = block;
    made->next = block->data;
    made->end = block->data + block->capacity;
}

void arena_clear(arena *made)
{
    if (made->block_count > 1)
        arena_free(made);
    else if (made->block_count)
        made->next = made->blocks[0]->data;
}
