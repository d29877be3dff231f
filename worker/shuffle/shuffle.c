#include "worker/shuffle/shuffle.h"

#include "common/key/key_hash.h"

#include <assert.h>
#include <stdlib.h>

void exchange_open(exchange *target, ownership owners, size_t sides, store_pool *pool,
                   atomic_uint_least64_t *spilled_bytes)
{
    target->owners = owners;
    for (size_t which = 0; which < sides; which++) {
        target->stores[which] = store_new(pool, owners.places[target->member], spilled_bytes);
        for (size_t i = 0; i < owners.partitions; i++)
            target->drops_finished[which] |= owners.homes[i].is_finished;
    }
}

void exchange_free(exchange *target)
{
    exchange_drop(target, SIDE_LEFT);
    exchange_drop(target, SIDE_RIGHT);
    ownership_free(&target->owners);
    free(target->totals);
}

bool exchange_receive(exchange *target, side which, span batch, failure *why)
{
    store *records = target->stores[which];
    if (!records || !batch_is_sound(batch, store_parts(records)))
        return fail_damaged(why, "a batch's index does not fit its records");
    /* ZeroMQ's own memory is not kept: it would be fresh pages for every batch, and outside the budget. */
    stored_batch kept = store_reserve(records, batch.size);
    memcpy(kept.data, batch.data, batch.size);
    store_count_batch(records, kept.data);
    return store_add(records, kept, why);
}

void exchange_drop(exchange *target, side which)
{
    store_free(target->stores[which]);
    target->stores[which] = NULL;
}

static bool send_batch(void *context, size_t owner, buffer *batch)
{
    const shuffler *self = context;
    return outbox_send(self->target->box, owner,
                       (message){.kind = MESSAGE_BATCH,
                                 .payload = batch,
                                 .peer = {.join = self->target->id, .which = self->batches.to.which}});
}

static bool add(shuffler *self, selection records, const uint16_t *partitions)
{
    const exchange *target = self->target;
    if (!target->drops_finished[self->batches.to.which])
        return batcher_add(&self->batches, records, partitions);
    uint16_t picks[GROUP_ROWS];
    size_t kept = 0;
    for (size_t i = 0; i < records.count; i++) {
        picks[kept] = records.picks[i];
        kept += !target->owners.homes[partitions[records.picks[i]]].is_finished;
    }
    return batcher_add(&self->batches, (selection){records.records, picks, kept}, partitions);
}

static bool take(void *stage, side which, selection records, const uint16_t *partitions)
{
    shuffler *self = stage;
    const exchange *target = self->target;
    if (!records.count)
        return true;
    if (!self->batches.to.own)
        batcher_open(&self->batches, self->context,
                     (batch_route){target->stores[which], target->owners.partitions, which, &target->owners,
                                   target->member, send_batch, self});
    assert(self->batches.to.which == which);
    if (partitions)
        return add(self, records, partitions);
    /* Null keys would all go to one partition. Any will do, so long as every epoch picks the same. */
    uint64_t scattered = self->context->unit * HASH_MIXER;
    uint16_t by_hash[GROUP_ROWS];
    const group *all = records.records;
    for (size_t i = 0, count = target->owners.partitions; i < all->count; i++)
        by_hash[i] = (uint16_t)hash_partition(all->null[i] ? scattered : all->hash[i], count);
    return add(self, records, by_hash);
}

owner_sink shuffler_sink(shuffler *self)
{
    return (owner_sink){self, take};
}

bool shuffler_flush(shuffler *self)
{
    exchange *target = self->target;
    bool ok = batcher_finish(&self->batches);
    if (self->batches.to.own && target->totals) {
        pthread_mutex_lock(&target->lock);
        for (size_t i = 0; i < target->owners.partitions; i++)
            part_size_add(&target->totals[i], batcher_total(&self->batches, i));
        pthread_mutex_unlock(&target->lock);
    }
    shuffler_free(self);
    return ok;
}

void shuffler_free(shuffler *self)
{
    batcher_free(&self->batches);
}
