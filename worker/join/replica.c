#include "worker/join/replica.h"

#include "worker/join/probe.h"
#include "worker/run/lane.h"

#include <stdlib.h>

bool replica_lay_out(replica *copies, const part_size *sizes, span replicated, uint64_t room_bytes)
{
    *copies = (replica){replicated.size, true, true, .parts = allocate(replicated.size, sizeof(replica_part)),
                        .tables = allocate(replicated.size, sizeof(hash_table))};
    size_t size = 0;
    for (size_t i = 0; i < replicated.size; i++) {
        copies->is_whole &= replicated.data[i] != 0;
        if (!replicated.data[i])
            continue;
        copies->is_empty = false;
        copies->cost += grant_cost(sizes[i]);
        if (copies->cost > room_bytes || grant_cost(sizes[i]) > GRANT_MAX_TABLE_BYTES)
            return false;
        size_t buckets_at = size + hash_table_buckets_offset(sizes[i].bytes);
        copies->parts[i] = (replica_part){true, sizes[i], size, buckets_at};
        size = buckets_at + hash_table_bucket_bytes(sizes[i].records);
    }
    copies->memory = buffer_new(size);
    return true;
}

void replica_free(replica *copies)
{
    for (size_t i = 0; i < copies->partitions; i++)
        hash_table_free(&copies->tables[i]);
    buffer_release(copies->memory);
    free(copies->parts);
    free(copies->tables);
    *copies = (replica){0};
}

static bool send_piece(job_run *run, size_t to, message_kind kind, size_t partition, size_t start,
                       buffer *piece)
{
    return post_send(run->office, to,
                     (message){.kind = kind,
                               .phase = (uint32_t)run->phases_begun - 1,
                               .unit = partition,
                               .start = start,
                               .payload = piece});
}

static bool send_records(job_run *run, size_t partition, span records)
{
    size_t most = buffer_fit(size_clamp(run->limits.transit_bytes / run->members, 32 * KIB, MIB));
    for (size_t at = 0; at < records.size; at += most)
        for (size_t step = 1; step < run->members; step++)
            if (!send_piece(run, (run->member + step) % run->members, MESSAGE_REPLICA, partition, at,
                            buffer_copy((span){records.data + at, size_min(most, records.size - at)})))
                return false;
    return true;
}

/* A replicated partition that no other lane has taken. */
static bool claim(job_run *run, const replica *copies, size_t *partition)
{
    while ((*partition = run->next_claim++) < copies->partitions)
        if (copies->parts[*partition].is_replicated)
            return !run_is_cancelled(run);
    return false;
}

bool replica_share(lane *self)
{
    job_run *run = self->run;
    const replica *copies = &run->joins[run->step.join].copies;
    store *loaded = run->joins[run->step.join].sides[run->plan->joins[run->step.join].build];
    for (size_t partition; claim(run, copies, &partition);) {
        if (partition_owner(partition, run->members) != run->member)
            continue;
        const replica_part *part = &copies->parts[partition];
        size_t place = partition_place(partition, run->members);
        if (store_size(loaded, place).bytes != part->size.bytes)
            return fail_damaged(&self->why);
        store_reader reader = store_open(loaded, place);
        buffer records = {.data = copies->memory->data + part->records_at};
        if (!store_read(&reader, &records, part->size.bytes, &self->why) ||
            !send_records(run, partition, buffer_span(&records)))
            return false;
    }
    return true;
}

bool replica_build(lane *self)
{
    job_run *run = self->run;
    const replica *copies = &run->joins[run->step.join].copies;
    for (size_t partition; claim(run, copies, &partition);) {
        const replica_part *part = &copies->parts[partition];
        span records = {copies->memory->data + part->records_at, part->size.bytes};
        if (!probe_build(self, run->step.join, run->plan->joins[run->step.join].build,
                         &copies->tables[partition], records, part->size.records,
                         copies->memory->data + part->buckets_at))
            return false;
    }
    return true;
}

bool replica_send_marks(job_run *run, size_t join)
{
    const replica *copies = &run->joins[join].copies;
    size_t most = buffer_fit(run->limits.batch_bytes);
    for (size_t partition = 0; partition < copies->partitions; partition++) {
        const hash_table *table = &copies->tables[partition];
        size_t owner = partition_owner(partition, run->members);
        for (size_t at = 0; owner != run->member && at < table->bucket_count; at += most) {
            size_t count = size_min(most, table->bucket_count - at);
            buffer *marks = buffer_new(count);
            hash_table_get_marks(table, at, marks->size = count, marks->data);
            if (!send_piece(run, owner, MESSAGE_MARKS, partition, at, marks))
                return false;
        }
    }
    return true;
}

static bool is_inside(uint64_t start, size_t size, uint64_t whole)
{
    return start <= whole && size <= whole - start;
}

bool replica_put_records(const replica *copies, uint64_t partition, uint64_t start, span records)
{
    if (partition >= copies->partitions ||
        !is_inside(start, records.size, copies->parts[partition].size.bytes))
        return false;
    memcpy(copies->memory->data + copies->parts[partition].records_at + start, records.data, records.size);
    return true;
}

bool replica_put_marks(const replica *copies, uint64_t partition, uint64_t start, span marks)
{
    if (partition >= copies->partitions ||
        !is_inside(start, marks.size, copies->tables[partition].bucket_count))
        return false;
    hash_table_add_marks(&copies->tables[partition], start, marks);
    return true;
}
