/* Any batch: one with a sound index is safe to read, and each partition is refused or is indexed rightly. */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/record_model.h"

enum { MOST_FIELDS = 20, MOST_PARTS = 4 };

static void check_part(span text, uint32_t declared, span probes, size_t width, uint64_t seed)
{
    record_list records = record_list_read(text, width);
    group scratch = {0};
    group_prepare(&scratch, width);
    void *buckets = allocate(hash_table_bucket_bytes(declared), 1);
    hash_table table;
    bool is_built = hash_table_build(&table, text, declared, buckets, seed, &scratch);
    REQUIRE(is_built == (records.unread_bytes == 0 && records.count == declared));
    if (is_built) {
        REQUIRE(table_lists_nulls(&table, &records));
        REQUIRE(probes_agree(&table, 1, &records, probes, width, seed));
        REQUIRE(probes_agree(&table, 1, &records, text, width, seed));
    }
    hash_table_free(&table);
    free(buckets);
    group_free(&scratch);
    free(records.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const batch_choices *choices = (const batch_choices *)data;
    if (size < sizeof *choices)
        return 0;
    size_t width = choices->width % MOST_FIELDS + 1U, parts = choices->parts % MOST_PARTS + 1U;
    span given = span_from((span){data, size}, sizeof *choices);
    uint8_t *batch = copy_with_junk(given);
    if (batch_is_sound((span){batch, given.size}, parts)) {
        for (size_t part = 0; part < parts; part++)
            check_part(batch_part(batch, parts, part), batch_entries(batch)[part].records,
                       batch_part(batch, parts, (part + 1) % parts), width, choices->seed);
    } else {
        /* Few mutations keep an index true, so the rest are tried as bare records. */
        span text = {batch, given.size};
        record_list records = record_list_read(text, width);
        check_part((span){batch, text.size - records.unread_bytes}, (uint32_t)records.count, text, width,
                   choices->seed);
        free(records.items);
    }
    free(batch);
    return 0;
}
