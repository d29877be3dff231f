#include "tests/unit/record_model.h"
#include "tests/unit/sandbox.h"

#include <msgpack.h>

enum { SEEDS = 150 };

static msgpack_object unpack_next(msgpack_unpacked *into, span text, size_t *at)
{
    assert_int_equal(msgpack_unpack_next(into, (const char *)text.data, text.size, at),
                     MSGPACK_UNPACK_SUCCESS);
    return into->data;
}

static void assert_same_record(msgpack_object stock, const group *records, size_t row)
{
    assert_int_equal(stock.type, MSGPACK_OBJECT_ARRAY);
    assert_int_equal(stock.via.array.size, records->width + 1);
    const msgpack_object *items = stock.via.array.ptr;
    assert_int_equal(items[0].type, MSGPACK_OBJECT_POSITIVE_INTEGER);
    assert_int_equal(items[0].via.u64 >= RECORD_TAG_NULL, records->null[row]);
    for (size_t field = 0; field < records->width; field++) {
        span ours = group_field(records, field)[row];
        assert_int_equal(items[field + 1].type, MSGPACK_OBJECT_BIN);
        assert_true(!ours.size || items[field + 1].via.bin.ptr == (const char *)ours.data);
        assert_int_equal(items[field + 1].via.bin.size, ours.size);
    }
}

static void assert_fetches_the_same(const group *records)
{
    const uint8_t *keys[GROUP_ROWS];
    for (size_t row = 0; row < records->count; row++)
        keys[row] = record_field_start(group_field(records, 0)[row]);
    group again = {0};
    group_prepare(&again, records->width);
    records_fetch(keys, records->count, &again);
    assert_int_equal(again.count, records->count);
    for (size_t field = 0; field < records->width; field++)
        assert_memory_equal(group_field(&again, field), group_field(records, field),
                            records->count * sizeof(span));
    group_free(&again);
}

static void assert_stock_unpacker_agrees(span batch, size_t parts, group *records)
{
    msgpack_unpacked stock;
    msgpack_unpacked_init(&stock);
    size_t at = 0;
    msgpack_object index = unpack_next(&stock, batch, &at);
    assert_int_equal(index.type, MSGPACK_OBJECT_BIN);
    assert_ptr_equal(index.via.bin.ptr, batch_entries(batch.data));
    for (size_t part = 0; part < parts; part++) {
        size_t count = 0;
        for (span text = batch_part(batch.data, parts, part); text.size; count += records->count) {
            assert_ptr_equal(text.data, batch.data + at);
            records_read(&text, records);
            assert_int_not_equal(records->count, 0);
            for (size_t row = 0; row < records->count; row++)
                assert_same_record(unpack_next(&stock, batch, &at), records, row);
            assert_fetches_the_same(records);
        }
        assert_int_equal(count, batch_entries(batch.data)[part].records);
    }
    assert_int_equal(at, batch.size);
    msgpack_unpacked_destroy(&stock);
}

static void the_stock_unpacker_reads_every_batch_as_the_cursor_does(void **state)
{
    (void)state;
    static const size_t widths[] = {1, 2, 3, 4, 5, 14, 15, 16, 300, 3000, 70000},
                        longest[] = {0, 70, 300, 70000};
    group records = {0};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t dice = seed;
        record_recipe recipe = {widths[seed % COUNT_OF(widths)], 1000, .one_null_in = 5};
        recipe.longest = recipe.width < 300 ? DICE_PICK(&dice, longest) : 2;
        size_t parts = 1 + dice_roll(&dice, 4);
        size_t most = size_clamp(200000 / (recipe.width * (recipe.longest + 4)), 2, 3 * GROUP_ROWS);
        bytes batch = random_batch(&dice, recipe, parts, most);
        assert_true(batch_is_sound(bytes_span(&batch), parts));
        group_prepare(&records, recipe.width);
        assert_stock_unpacker_agrees(bytes_span(&batch), parts, &records);
        bytes_free(&batch);
    }
    group_free(&records);
}

static void a_field_of_any_size_keeps_its_bytes(void **state)
{
    (void)state;
    bytes noise = {0};
    for (size_t i = 0; noise.size < 70000; i++)
        bytes_printf(&noise, "%zu", i);
    group records = {0};
    group_prepare(&records, 2);
    for (size_t size = 0; size < 70000; size += size < 300 ? 1 : 16309) {
        span fields[] = {{noise.data + 1, size}, {noise.data, size % 67}};
        bytes text = {0};
        add_record(&text, SIDE_RIGHT, fields, 2);
        assert_true(text.size <= record_bound(fields, 1, 2));
        records_read(&(span){text.data, text.size}, &records);
        assert_int_equal(records.count, 1);
        assert_true(span_equal(group_field(&records, 0)[0], fields[0]));
        assert_true(span_equal(group_field(&records, 1)[0], fields[1]));
        bytes_free(&text);
    }
    group_free(&records);
    bytes_free(&noise);
}

/* The rest of the record lies in the slack, where a careless cursor would find it. */
static void a_record_that_is_cut_short_is_left_unread(void **state)
{
    (void)state;
    uint64_t dice = 0;
    for (size_t width = 1; width <= 17; width++) {
        bytes text = {0};
        record_recipe recipe = {width, 18, 400, 5};
        add_random_records(&text, &dice, recipe, 1);
        size_t first_bytes = text.size;
        add_random_records(&text, &dice, recipe, 1);
        for (size_t size = first_bytes; size < text.size; size++) {
            record_list read = record_list_read((span){text.data, size}, width);
            assert_int_equal(read.count, 1);
            assert_int_equal(read.unread_bytes, size - first_bytes);
            free(read.items);
        }
        bytes_free(&text);
    }
}

static size_t count_records(const char *text, size_t size, size_t width)
{
    bytes padded = bytes_copy((span){(const uint8_t *)text, size});
    record_list read = record_list_read(bytes_span(&padded), width);
    free(read.items);
    bytes_free(&padded);
    return read.count;
}

#define COUNT_RECORDS(text, width) count_records(text, sizeof(text) - 1, width)

static void other_forms_of_msgpack_are_refused(void **state)
{
    (void)state;
    assert_int_equal(COUNT_RECORDS("\x92\x03\xc4\x01k", 1), 1);
    assert_int_equal(COUNT_RECORDS("\x92\x03\xc4\x01k", 2), 0);
    assert_int_equal(COUNT_RECORDS("\x92\x04\xc4\x01k", 1), 0);
    assert_int_equal(COUNT_RECORDS("\x92\x00\xa1k", 1), 0);
    assert_int_equal(COUNT_RECORDS("\x92\x00\xc5\x00\x01k", 1), 0);
    assert_int_equal(COUNT_RECORDS("\x92\x00\xc6\x00\x00\x00\x01k", 1), 0);
    assert_int_equal(COUNT_RECORDS("\x92\x00\xc6\xff\xff\xff\xffk", 1), 0);
}

static void a_false_index_is_refused(void **state)
{
    (void)state;
    static const struct {
        batch_entry entries[2];
        bool is_sound;
    } cases[] = {
        {{{8, 2}, {12, 1}}, true},   {{{0, 0}, {12, 3}}, true},  {{{8, 3}, {12, 1}}, false},
        {{{16, 0}, {12, 0}}, false}, {{{8, 2}, {11, 0}}, false}, {{{8, 2}, {UINT32_MAX, 1}}, false},
    };
    uint8_t batch[64] = {0};
    size_t size = batch_index_bytes(2) + 12;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        memcpy(batch_start(batch, 2), cases[i].entries, sizeof cases[i].entries);
        assert_int_equal(batch_is_sound((span){batch, size}, 2), cases[i].is_sound);
        assert_false(batch_is_sound((span){batch, size}, 1));
        assert_false(batch_is_sound((span){batch, batch_index_bytes(2) - 1}, 2));
    }
    assert_false(batch_is_sound((span){0}, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stock_unpacker_reads_every_batch_as_the_cursor_does),
        cmocka_unit_test(a_field_of_any_size_keeps_its_bytes),
        cmocka_unit_test(a_record_that_is_cut_short_is_left_unread),
        cmocka_unit_test(other_forms_of_msgpack_are_refused),
        cmocka_unit_test(a_false_index_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
