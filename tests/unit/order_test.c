/* key_sort() and the splitters, against qsort(). */
#include "common/key/splitters.h"
#include "tests/unit/dice.h"
#include "tests/unit/sandbox.h"
#include "worker/sort/key_sort.h"

enum { SEEDS = 400 };

typedef struct {
    bytes text;
    span *keys, *sorted;
    size_t count;
} key_set;

static int compare_spans(const void *a, const void *b)
{
    return span_compare(*(const span *)a, *(const span *)b);
}

/* Keys lie end to end, so each one's slack is the next. With `is_prefix_free` a '|' ends each. */
static key_set make_keys(uint64_t *dice, bool is_prefix_free)
{
    static const size_t counts[] = {1, 2, 16, 17, 100, 100, 1000, 6000}, shared[] = {0, 0, 3, 8, 21};
    static const size_t longest[] = {1, 3, 9, 30}, alphabets[] = {1, 2, 4, 10, 256};
    static const uint8_t first_letters[] = {0, '0', 0xfe};
    key_set made = {.count = DICE_PICK(dice, counts)};
    size_t lead = DICE_PICK(dice, shared), most = DICE_PICK(dice, longest),
           letters = DICE_PICK(dice, alphabets);
    uint8_t first_letter = DICE_PICK(dice, first_letters);
    made.keys = allocate(made.count, sizeof(span));
    uint8_t *to = bytes_reserve(&made.text, made.count * (lead + most + 1));
    for (size_t i = 0; i < made.count; i++) {
        uint8_t *start = to;
        /* A few keys lack the start that the others share. */
        size_t own_lead = dice_roll(dice, 50) ? lead : dice_roll(dice, lead + 1);
        to = (uint8_t *)memset(to, 'm', own_lead) + own_lead;
        for (size_t size = dice_roll(dice, most + 1); size; size--) {
            uint8_t letter = (uint8_t)(first_letter + dice_roll(dice, letters));
            *to++ = letter == '|' ? 0 : letter;
        }
        if (is_prefix_free)
            *to++ = '|';
        made.keys[i] = (span){start, (size_t)(to - start)};
    }
    made.sorted = memcpy(allocate(made.count, sizeof(span)), made.keys, made.count * sizeof(span));
    qsort(made.sorted, made.count, sizeof(span), compare_spans);
    return made;
}

static void free_keys(key_set *made)
{
    bytes_free(&made->text);
    free(made->keys);
    free(made->sorted);
}

static void key_sort_gives_the_order_of_qsort(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        key_set made = make_keys(&(uint64_t){seed}, true);
        sort_entry *entries = allocate(made.count, sizeof *entries),
                   *spare = allocate(made.count, sizeof *spare);
        for (size_t i = 0; i < made.count; i++)
            entries[i] =
                (sort_entry){0, (uint32_t)(made.keys[i].data - made.text.data), (uint32_t)made.keys[i].size};
        key_sort(made.text.data, entries, spare, made.count);
        bool *is_placed = allocate(made.text.capacity, sizeof(bool));
        for (size_t i = 0; i < made.count; i++) {
            assert_true(
                span_equal((span){made.text.data + entries[i].key_at, entries[i].key_size}, made.sorted[i]));
            assert_false(is_placed[entries[i].key_at]);
            is_placed[entries[i].key_at] = true;
        }
        free(is_placed);
        free(entries);
        free(spare);
        free_keys(&made);
    }
}

/* The range of each key in sorted order, by splitters made from the first `known` keys. */
static uint16_t *find_ranges(key_set *made, size_t known, size_t ranges)
{
    splitters *bounds = splitters_new(made->keys, known, ranges);
    uint16_t *found = allocate(made->count, sizeof *found);
    splitters_find(bounds, made->sorted, made->count, found);
    splitters_free(bounds);
    return found;
}

static void ranges_follow_the_order_of_qsort(void **state)
{
    (void)state;
    static const size_t range_counts[] = {1, 2, 3, 8, 100, 4096};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t dice = seed;
        key_set made = make_keys(&dice, seed % 2);
        size_t ranges = DICE_PICK(&dice, range_counts);
        uint16_t *found = find_ranges(&made, dice_roll(&dice, made.count + 1), ranges);
        assert_true(found[made.count - 1] < ranges);
        for (size_t i = 1; i < made.count; i++)
            assert_true(span_equal(made.sorted[i - 1], made.sorted[i]) ? found[i - 1] == found[i]
                                                                       : found[i - 1] <= found[i]);
        free(found);
        free_keys(&made);
    }
}

/* A range that is too large for memory is split again, which must make it smaller. */
static void different_keys_never_all_share_a_range(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t dice = seed;
        key_set made = make_keys(&dice, seed % 2);
        uint16_t *found = find_ranges(&made, made.count, 2 + dice_roll(&dice, 3));
        assert_int_equal(found[0] == found[made.count - 1],
                         span_equal(made.sorted[0], made.sorted[made.count - 1]));
        free(found);
        free_keys(&made);
    }
}

static void a_sample_of_distinct_keys_is_shared_out_evenly(void **state)
{
    (void)state;
    sample keys = {.max_count = 1000, .max_bytes = MIB};
    char names[1000][8 + SLACK_BYTES] = {0};
    for (unsigned i = 0; i < 1000; i++) {
        snprintf(names[i], sizeof names[i], "key %03u", i * 7 % 1000);
        sample_add(&keys, span_of(names[i]));
    }
    splitters *bounds = splitters_from_sample(&keys, 10);
    for (unsigned i = 0; i < 1000; i++) {
        span key = span_of(names[i]);
        uint16_t range;
        splitters_find(bounds, &key, 1, &range);
        assert_int_equal(range, i * 7 % 1000 / 100);
    }
    splitters_free(bounds);
    sample_free(&keys);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(key_sort_gives_the_order_of_qsort),
        cmocka_unit_test(ranges_follow_the_order_of_qsort),
        cmocka_unit_test(different_keys_never_all_share_a_range),
        cmocka_unit_test(a_sample_of_distinct_keys_is_shared_out_evenly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
