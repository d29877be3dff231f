#include "worker/store/store.h"

#include "common/base/thread.h"
#include "tests/unit/record_model.h"
#include "tests/unit/sandbox.h"

enum { SEEDS = 24, MOST_PARTS = 5, THREADS = 3, WIDTH = 2 };

/* Stores keep no order, so records are compared by their count, their size and the sum of their hashes. */
typedef struct {
    uint64_t bytes, records, hash_sum;
} digest;

static void digest_add(digest *total, span text)
{
    group records = {0};
    group_prepare(&records, WIDTH);
    total->bytes += text.size;
    do {
        records_read(&text, &records);
        total->records += records.count;
        for (size_t i = 0; i < records.count; i++)
            total->hash_sum +=
                key_hash(group_field(&records, 1)[i], key_hash(group_field(&records, 0)[i], 0));
    } while (records.count);
    group_free(&records);
}

typedef struct {
    store *records;
    uint64_t dice;
    size_t batches, longest;
    digest added[MOST_PARTS];
    failure why;
} filler;

static void *fill(void *context)
{
    filler *self = context;
    size_t parts = store_parts(self->records);
    for (size_t i = 0; i < self->batches && self->why.status == STATUS_OK; i++) {
        record_recipe recipe = {WIDTH, 100000, self->longest, 9};
        bytes batch = random_batch(&self->dice, recipe, parts, self->longest > KIB ? 2 : 20);
        for (size_t part = 0; part < parts; part++)
            digest_add(&self->added[part], batch_part(batch.data, parts, part));
        stored_batch room = store_reserve(self->records, batch.size);
        memcpy(room.data, batch.data, batch.size);
        store_count_batch(self->records, room.data);
        store_add(self->records, room, &self->why);
        bytes_free(&batch);
    }
    return NULL;
}

/* Reads in pieces of any size, which end inside records. */
static void read_all(store_reader reader, uint64_t *dice, digest *total)
{
    bytes text = bytes_copy(span_of(""));
    buffer *piece = buffer_new(20000);
    failure why;
    do {
        size_t wanted = 1 + dice_roll(dice, dice_roll(dice, 2) ? 50 : piece->capacity);
        piece->size = 0;
        assert_true(store_read(&reader, piece, wanted, &why));
        assert_true(piece->size <= wanted);
        bytes_append(&text, buffer_span(piece));
    } while (piece->size);
    digest_add(total, bytes_span(&text));
    buffer_release(piece);
    bytes_free(&text);
}

static void assert_holds(store *records, const filler *fillers, size_t count, uint64_t *dice)
{
    for (size_t part = 0; part < store_parts(records); part++) {
        digest added = {0}, read = {0};
        for (size_t i = 0; i < count; i++) {
            assert_int_equal(fillers[i].why.status, STATUS_OK);
            added.bytes += fillers[i].added[part].bytes;
            added.records += fillers[i].added[part].records;
            added.hash_sum += fillers[i].added[part].hash_sum;
        }
        read_all(store_open(records, part), dice, &read);
        assert_memory_equal(&read, &added, sizeof added);
        assert_int_equal(store_size(records, part).bytes, added.bytes);
        assert_int_equal(store_size(records, part).records, added.records);
    }
}

static void stores_that_share_a_depot_give_back_what_threads_added(void **state)
{
    static const size_t budgets[] = {KIB, 64 * KIB, 256 * MIB};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t dice = seed;
        size_t budget = budgets[seed % COUNT_OF(budgets)];
        atomic_uint_least64_t spilled = 0;
        store_pool *pool = store_pool_new(budget, *state);
        store *stores[] = {store_new(pool, 1 + dice_roll(&dice, MOST_PARTS), &spilled),
                           store_new(pool, MOST_PARTS, &spilled)};
        filler fillers[THREADS + 1];
        pthread_t threads[THREADS + 1];
        for (size_t i = 0; i <= THREADS; i++) {
            /* Some records are larger than the buffer that spills go through. */
            bool is_long = i == 0 && seed % 4 == 0;
            fillers[i] = (filler){stores[i / THREADS], seed * 10 + i, is_long ? 4 : 40,
                                  .longest = is_long ? 400 * KIB : 100};
            threads[i] = thread_start("filler", fill, &fillers[i]);
        }
        for (size_t i = 0; i <= THREADS; i++)
            pthread_join(threads[i], NULL);
        store_seal(stores[0]);
        store_seal(stores[1]);
        assert_int_equal(spilled > 0, budget < MIB);
        assert_holds(stores[0], fillers, THREADS, &dice);
        assert_holds(stores[1], fillers + THREADS, 1, &dice);
        store_free(stores[0]);
        store_free(stores[1]);
        store_pool_free(pool);
    }
}

static void a_store_spills_for_others_only_while_it_is_not_sealed(void **state)
{
    atomic_uint_least64_t spilled[2] = {0};
    store_pool *pool = store_pool_new(256 * KIB, *state);
    filler first = {store_new(pool, 2, &spilled[0]), 1, 50, .longest = 100};
    filler second = {store_new(pool, 2, &spilled[1]), 2, 200, .longest = 100};
    fill(&first);
    store_seal(first.records);
    fill(&second);
    assert_true(spilled[0] == 0 && spilled[1] > 0);
    assert_holds(first.records, &first, 1, &first.dice);
    store_unseal(first.records);
    fill(&second);
    assert_true(spilled[0] > 0);
    store_seal(first.records);
    assert_true(store_spill_all(first.records, &first.why));
    assert_true(spilled[0] > first.added[0].bytes + first.added[1].bytes);
    assert_holds(first.records, &first, 1, &first.dice);
    store_free(first.records);
    store_free(second.records);
    store_pool_free(pool);
}

static void claims_share_out_each_record_once(void **state)
{
    atomic_uint_least64_t spilled = 0;
    store_pool *pool = store_pool_new(64 * KIB, *state);
    filler source = {store_new(pool, 1, &spilled), 1, 200, .longest = 100};
    fill(&source);
    store_seal(source.records);
    digest read = {0};
    size_t in_memory = 0, on_disk = 0;
    for (store_reader claimed; store_claim(source.records, &claimed); store_release(&claimed)) {
        store_reader reader = claimed;
        for (span slice; store_borrow(&reader, &slice); in_memory++)
            digest_add(&read, slice);
        on_disk += reader.run < reader.run_end;
        read_all(reader, &source.dice, &read);
    }
    assert_true(in_memory > 1 && on_disk > 1);
    assert_memory_equal(&read, &source.added[0], sizeof read);
    store_free(source.records);
    store_pool_free(pool);
}

static void a_spill_that_cannot_be_written_names_the_folder(void **state)
{
    (void)state;
    atomic_uint_least64_t spilled = 0;
    store_pool *pool = store_pool_new(KIB, "missing");
    filler source = {store_new(pool, 2, &spilled), 1, 20, .longest = 100};
    fill(&source);
    assert_failure(&source.why, STATUS_SYSTEM, "missing");
    store_free(source.records);
    store_pool_free(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SANDBOXED(stores_that_share_a_depot_give_back_what_threads_added),
        SANDBOXED(a_store_spills_for_others_only_while_it_is_not_sealed),
        SANDBOXED(claims_share_out_each_record_once),
        SANDBOXED(a_spill_that_cannot_be_written_names_the_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
