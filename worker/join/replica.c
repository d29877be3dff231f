#include "worker/join/replica.h"

#include "worker/stage/context.h"

#include <stdlib.h>

bool replica_lay_out(replica *copies, const join_plan *join, const part_size *sizes, span replicated,
                     uint64_t room_bytes)
{
    *copies = (replica){replicated.size, true, true, .parts = allocate(replicated.size, sizeof(replica_part)),
                        .tables = allocate(replicated.size, sizeof(hash_table))};
    size_t size = 0;
    for (size_t i = 0; i < replicated.size; i++) {
        copies->is_whole &= replicated.data[i] != 0;
        if (!replicated.data[i])
            continue;
        copies->is_empty = false;
        copies->cost += grant_join_cost(join, sizes[i]);
        if (copies->cost > room_bytes || grant_cost(sizes[i]) > GRANT_MAX_TABLE_BYTES)
            return false;
        size_t buckets_at = size + records_end_aligned(sizes[i].bytes);
        copies->parts[i] = (replica_part){true, sizes[i], size, buckets_at};
        size = buckets_at + hash_table_bucket_bytes(sizes[i].records);
    }
    copies->memory = buffer_try(size);
    return copies->memory != NULL;
}

void replica_free(replica *copies)
{
    for (size_t i = 0; i < copies->partitions; i++)
        hash_table_free(&copies->tables[i]);
    buffer_release(copies->memory);
    range_map_free(copies->ranges);
    free(copies->parts);
    free(copies->tables);
    *copies = (replica){0};
}

static bool send_piece(outbox *box, size_t to, message_kind kind, size_t partition, size_t offset,
                       buffer *payload)
{
    return outbox_send(
        box, to,
        (message){.kind = kind, .payload = payload, .peer = {.partition = partition, .offset = offset}});
}

bool replica_send_to_all(replica_holders all, size_t partition, span whole)
{
    for (size_t at = 0, most = all.payload_bytes; at < whole.size; at += most)
        for (size_t step = 1; step < all.members; step++)
            if (!send_piece(all.box, (all.member + step) % all.members, MESSAGE_REPLICA, partition, at,
                            buffer_copy((span){whole.data + at, size_min(most, whole.size - at)})))
                return false;
    return true;
}

bool replica_share(const replica *copies, size_t partition, store *loaded, replica_holders all, failure *why)
{
    const replica_part *part = &copies->parts[partition];
    size_t place = all.owners->homes[partition].place;
    if (store_size(loaded, place).bytes != part->size.bytes)
        return fail_damaged(why, "a partition is not as large as its senders said");
    store_reader reader = store_open(loaded, place);
    buffer records = {.data = copies->memory->data + part->records_at};
    if (!store_read(&reader, &records, part->size.bytes, why))
        return false;
    return replica_send_to_all(all, partition, buffer_span(&records));
}

bool replica_send_marks(const replica *copies, replica_holders all)
{
    size_t most = all.payload_bytes;
    for (size_t partition = 0; partition < copies->partitions; partition++) {
        const hash_table *table = &copies->tables[partition];
        size_t owner = all.owners->homes[partition].owner;
        if (owner == all.member)
            continue;
        hash_table_settle_marks(table);
        for (size_t at = 0; at < hash_table_mark_count(table); at += most) {
            size_t count = size_min(most, hash_table_mark_count(table) - at);
            buffer *marks = buffer_new(count);
            hash_table_get_marks(table, at, marks->size = count, marks->data);
            if (!send_piece(all.box, owner, MESSAGE_MARKS, partition, at, marks))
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
        !is_inside(start, marks.size, hash_table_mark_count(&copies->tables[partition])))
        return false;
    hash_table_add_marks(&copies->tables[partition], start, marks);
    return true;
}
