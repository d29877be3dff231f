#include "worker/match/range_map.h"

#include "common/base/buffer.h"

#include <stdlib.h>

/* The fields of a packed extent. Each test has a least value and then a greatest. */
enum { LEAST_FIRST, GREATEST_FIRST, LEAST_SECOND, GREATEST_SECOND, EXTREMES };
enum { BEST_POSITION = EXTREMES, RANGE_NUMBER, PACKED_FIELDS };

typedef struct range_extent {
    bool is_used;
    ordinal_head heads[EXTREMES];
    bytes values[EXTREMES];
    uint8_t best_position[POSITION_BYTES];
} range_extent;

static range_extent *extent_of(range_census *census, size_t range)
{
    if (!census->extents)
        census->extents = allocate(census->count, sizeof *census->extents);
    return &census->extents[range];
}

ALWAYS_INLINE void stretch(range_extent *extent, const match_test *test, size_t extreme, span value)
{
    ordinal_head head = test_head(test, value), held = extent->heads[extreme];
    bytes *kept = &extent->values[extreme];
    bool is_least = extreme % 2 == 0, is_beyond = is_least ? head < held : head > held;
    if (UNLIKELY(head == held && test_head_has_tail(test, head)))
        is_beyond = test_compare(test, value, bytes_span(kept)) * (is_least ? -1 : 1) > 0;
    if (LIKELY(!is_beyond && extent->is_used))
        return;
    extent->heads[extreme] = head;
    kept->size = 0;
    bytes_append(kept, value);
}

/* `fields` is as in a packed extent. */
ALWAYS_INLINE void stretch_all(range_extent *extent, const match_rules *rules, const span *fields)
{
    for (size_t extreme = 0; extreme < 2 * rules->count; extreme++)
        stretch(extent, &rules->tests[extreme / 2], extreme, fields[extreme]);
    if (rules->pick != PICK_ALL &&
        (!extent->is_used || match_precedence(rules, fields[BEST_POSITION]) <
                                 match_precedence(rules, (span){extent->best_position, POSITION_BYTES})))
        memcpy(extent->best_position, fields[BEST_POSITION].data, POSITION_BYTES);
    extent->is_used = true;
}

void range_census_add(range_census *census, const splitters *bounds, selection records, uint64_t *dealt,
                      uint16_t *ranges)
{
    const match_rules *rules = census->rules;
    const group *all = records.records;
    const span *firsts = group_field(all, rules->tests[0].build_field);
    const span *seconds = group_field(all, rules->tests[1].build_field);
    const span *positions = group_field(all, rules->position_field);
    if (bounds)
        splitters_find(bounds, firsts, all->count, ranges);
    for (size_t i = 0; i < records.count; i++) {
        size_t row = records.picks[i];
        if (!bounds || !firsts[row].size)
            ranges[row] = (uint16_t)(bounds ? census->count - 1 : (*dealt)++ % census->count);
        stretch_all(extent_of(census, ranges[row]), rules,
                    (span[]){firsts[row], firsts[row], seconds[row], seconds[row], positions[row]});
    }
}

buffer *range_census_pack(const range_census *census)
{
    buffer *packed = buffer_new(0);
    for (size_t range = 0; census->extents && range < census->count; range++) {
        const range_extent *extent = &census->extents[range];
        if (!extent->is_used)
            continue;
        uint8_t small[2 * SLACK_BYTES] = {0};
        store_u64(mempcpy(small, extent->best_position, POSITION_BYTES), range);
        span fields[PACKED_FIELDS] = {[BEST_POSITION] = {small, POSITION_BYTES},
                                      [RANGE_NUMBER] = {small + POSITION_BYTES, sizeof(uint64_t)}};
        for (size_t i = 0; i < EXTREMES; i++)
            fields[i] = extent->values[i].size ? bytes_span(&extent->values[i]) : (span){no_bytes, 0};
        buffer_grow(&packed, packed->size + record_bound(fields, 1, PACKED_FIELDS));
        packed->size =
            (size_t)(record_put(packed->data + packed->size, 0, fields, 1, PACKED_FIELDS) - packed->data);
    }
    return packed;
}

/* Takes one packed extent off the text. */
static bool read_extent(span *packed, span fields[PACKED_FIELDS])
{
    group one = {.capacity = 1, .width = PACKED_FIELDS, .fields = fields};
    records_read(packed, &one);
    return one.count;
}

bool range_census_merge(range_census *census, span packed)
{
    for (span fields[PACKED_FIELDS]; packed.size;) {
        if (!read_extent(&packed, fields) || load_u64(fields[RANGE_NUMBER].data) >= census->count)
            return false;
        stretch_all(extent_of(census, load_u64(fields[RANGE_NUMBER].data)), census->rules, fields);
    }
    return true;
}

void range_census_free(range_census *census)
{
    for (size_t range = 0; census->extents && range < census->count; range++)
        for (size_t i = 0; i < EXTREMES; i++)
            bytes_free(&census->extents[range].values[i]);
    free(census->extents);
    census->extents = NULL;
}

/* A range that has records. They are numbered from 1, in the order of the first test, and 0 is none. */
typedef struct {
    ordinal_head heads[EXTREMES];
    span values[EXTREMES];
    uint64_t precedence;
    uint16_t range;
    uint16_t lower; /* the last before it whose least second value is lower */
} stop;

struct range_map {
    match_rules rules;
    buffer *packed;
    axis order; /* of the stops, by their least first value */
    axis_run run;
    stop *stops;
};

static void list_stops(range_map *map)
{
    const match_rules *rules = &map->rules;
    for (size_t number = 1; number <= map->run.count; number++) {
        const uint8_t *key = map->packed->data + map->order.entries[number - 1].place;
        stop *each = &map->stops[number];
        for (size_t i = 0; i < EXTREMES; i++)
            each->heads[i] = test_head(&rules->tests[i / 2], each->values[i] = record_field_at(key, i));
        each->precedence = match_precedence(rules, record_field_at(key, BEST_POSITION));
        each->range = (uint16_t)load_u64(record_field_at(key, RANGE_NUMBER).data);
        each->lower = (uint16_t)(number - 1);
        while (each->lower && test_compare(&rules->tests[1], map->stops[each->lower].values[LEAST_SECOND],
                                           each->values[LEAST_SECOND]) >= 0)
            each->lower = map->stops[each->lower].lower;
    }
}

range_map *range_map_new(const range_census *census)
{
    range_map *map = allocate(1, sizeof *map);
    size_t room = census->count + AXIS_SLACK;
    *map = (range_map){*census->rules, range_census_pack(census), .stops = allocate(room, sizeof(stop))};
    map->order = (axis){map->rules.tests[0], map->packed->data, allocate(room, sizeof(axis_entry)),
                        allocate(room, sizeof(uint32_t))};
    map->order.test.build_field = LEAST_FIRST;
    map->rules.position_field = BEST_POSITION;
    span rest = buffer_span(map->packed);
    for (span fields[PACKED_FIELDS]; rest.size && read_extent(&rest, fields);)
        map->order.entries[map->run.count++] =
            (axis_entry){test_head(&map->order.test, fields[LEAST_FIRST]),
                         (uint32_t)(record_field_start(fields[0]) - map->packed->data), 0};
    axis_entry *spare = allocate(room, sizeof *spare);
    axis_sort(&map->order, map->run, spare);
    if (map->rules.picks_one_per_value && map->run.count)
        map->run.count = axis_keep_picked(&map->order, map->run, &map->rules, spare);
    free(spare);
    axis_make_guide(&map->order, map->run);
    list_stops(map);
    return map;
}

void range_map_free(range_map *map)
{
    if (!map)
        return;
    buffer_release(map->packed);
    free(map->order.entries);
    free(map->order.guides);
    free(map->stops);
    free(map);
}

/* One probe's second test. With no such test, the stops' heads are 0 and the bound is open. */
typedef struct {
    const range_map *map;
    span value;
    test_bound bound;
} second_test;

ALWAYS_INLINE second_test second_test_of(const range_routes *routes, size_t row)
{
    const match_rules *rules = &routes->map->rules;
    span value =
        rules->count == 2 ? group_field(routes->probes.records, rules->tests[1].probe_field)[row] : (span){0};
    return (second_test){routes->map, value, test_bound_of(&rules->tests[1], value)};
}

ALWAYS_INLINE bool passes(const second_test *test, const stop *each, size_t extreme)
{
    return LIKELY(test->bound.is_exact)
               ? each->heads[extreme] < test->bound.limit
               : test_passes(&test->map->rules.tests[1], each->values[extreme], test->value);
}

/* The last stop up to `number` in which some record passes the second test, and may be good enough. */
ALWAYS_INLINE uint16_t previous_stop(const second_test *test, uint16_t number, uint64_t worst)
{
    while (number) {
        const stop *each = &test->map->stops[number];
        if (!passes(test, each, LEAST_SECOND))
            number = each->lower;
        else if (each->precedence > worst)
            number--;
        else
            break;
    }
    return number;
}

/* A pick takes nothing worse than the best of a range in which every record matches. */
static uint64_t worst_to_take(const second_test *test, uint16_t number)
{
    uint64_t worst = UINT64_MAX;
    for (; (number = previous_stop(test, number, worst)); number--)
        if (passes(test, &test->map->stops[number], GREATEST_SECOND))
            worst = test->map->stops[number].precedence;
    return worst;
}

static uint16_t closest_stop(const range_map *map, uint16_t number, span value)
{
    return (uint16_t)(number + (map->rules.is_near && number < map->run.count &&
                                match_is_nearer_above(value, map->stops[number].values[GREATEST_FIRST],
                                                      map->stops[number + 1].values[LEAST_FIRST])));
}

static void find_bounds(const range_map *map, selection probes, uint32_t *ends)
{
    const axis *axes[GROUP_ROWS];
    axis_run runs[GROUP_ROWS];
    for (size_t i = 0; i < probes.count; i++) {
        axes[i] = &map->order;
        runs[i] = map->run;
        ends[i] = map->run.count;
    }
    if (map->rules.count)
        axis_find_ends(&(axis_search){&map->rules.tests[0], axes, runs, probes}, ends);
}

ROW_LOOP void range_routes_start(range_routes *routes, const range_map *map, selection probes,
                                 ordinal_head *sent)
{
    const match_rules *rules = &map->rules;
    const span *values = group_field(probes.records, rules->tests[0].probe_field);
    uint32_t ends[GROUP_ROWS];
    find_bounds(map, probes, ends);
    routes->map = map;
    routes->sent = sent;
    routes->probes = probes;
    for (size_t i = 0; i < probes.count; i++) {
        size_t row = probes.picks[i];
        uint16_t bound_in = (uint16_t)ends[i], home = bound_in ? bound_in : 1, next = 0;
        if (bound_in && rules->picks_one_per_value) {
            home = closest_stop(map, bound_in, values[row]);
        } else if (bound_in) {
            second_test test = second_test_of(routes, row);
            routes->worst[row] = rules->picks_by_place ? worst_to_take(&test, bound_in - 1) : UINT64_MAX;
            uint16_t sure = previous_stop(&test, bound_in - 1, routes->worst[row]);
            home = sure ? sure : bound_in;
            next = sure ? bound_in : 0;
        }
        routes->bound_in[row] = bound_in;
        routes->home[row] = home;
        routes->next[row] = next;
        routes->ranges[row] = map->stops[home].range;
    }
}

/* With no pairs, a copy only marks, and in a range before its bound it marks no more than a wider one did. */
ALWAYS_INLINE bool is_needless(const range_routes *routes, const second_test *test, size_t row,
                               uint16_t number)
{
    if (routes->map->rules.gives_pairs || number == routes->bound_in[row])
        return false;
    const stop *each = &routes->map->stops[number];
    ordinal_head *sent = &routes->sent[each->range];
    if (*sent > each->heads[GREATEST_SECOND] || (test->bound.is_exact && test->bound.limit <= *sent))
        return true;
    *sent = passes(test, each, GREATEST_SECOND) ? ORDINAL_HEAD_MAX
            : test->bound.limit > *sent         ? test->bound.limit
                                                : *sent;
    return false;
}

ROW_LOOP bool range_routes_next(range_routes *routes)
{
    size_t count = 0;
    for (size_t i = 0; i < routes->probes.count; i++) {
        uint16_t row = routes->probes.picks[i], number = routes->next[row];
        if (LIKELY(!number))
            continue;
        second_test test = second_test_of(routes, row);
        while ((number = previous_stop(&test, number, routes->worst[row])) &&
               (number == routes->home[row] || is_needless(routes, &test, row, number)))
            number--;
        if (!number)
            continue;
        routes->next[row] = number - 1;
        routes->ranges[row] = routes->map->stops[number].range;
        routes->picks[count++] = row;
    }
    routes->probes = (selection){routes->probes.records, routes->picks, count};
    return count;
}
