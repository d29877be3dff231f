#include "worker/match/match_index.h"

#include <stdlib.h>

enum { PREFETCH_RECORDS = 16 };

static void *take_room(uint8_t **next, size_t size)
{
    void *room = *next;
    *next += (size + 63) / 64 * 64;
    return room;
}

bool match_index_start(index_builder *build, const match_rules *rules, const uint8_t *records, size_t count)
{
    match_index *index = allocate(1, sizeof *index);
    size_t orders = size_max(rules->count, 1), word_bytes = count * sizeof(uint32_t);
    size_t entry_bytes = (count + AXIS_SLACK) * sizeof(axis_entry);
    size_t tree_bytes = rules->picks_one_per_value ? 0 : rank_tree_words(count) * sizeof(uint32_t);
    size_t reached_bytes = rules->gives_pairs ? 0 : word_bytes;
    index->count = (uint32_t)count;
    size_t staircase_bytes = rules->picks_by_place ? staircases_words(count) * sizeof(uint32_t) : 0;
    index->memory = buffer_try(orders * (entry_bytes + word_bytes) + tree_bytes + reached_bytes +
                               staircase_bytes + count + KIB);
    *build = (index_builder){index, .rules = rules};
    if (!index->memory ||
        !(build->spare = buffer_try(rules->picks_by_place ? 2 * entry_bytes + word_bytes : entry_bytes))) {
        match_index_free(index);
        return false;
    }
    uint8_t *next = index->memory->data;
    index->marks = memset(take_room(&next, count + 1), 0, count);
    if (tree_bytes)
        index->ranks = rank_tree_start(take_room(&next, tree_bytes), count);
    if (reached_bytes)
        index->reached = memset(take_room(&next, reached_bytes), 0, reached_bytes);
    for (size_t i = 0; i < orders; i++) {
        index->orders[i] = (axis){rules->tests[i], records, .entries = take_room(&next, entry_bytes)};
        index->orders[i].guides = take_room(&next, word_bytes);
    }
    build->staircase_words = take_room(&next, staircase_bytes);
    return true;
}

/* The least rank of a run. */
ALWAYS_INLINE uint32_t base_rank(const match_index *index, axis_run run)
{
    return index->count - run.first - run.count;
}

static void read_heads(const axis *order, axis_run run)
{
    axis_entry *entries = order->entries + run.first;
    for (size_t i = 0; i < run.count; i++) {
        __builtin_prefetch(order->records + entries[size_min(i + PREFETCH_RECORDS, run.count - 1)].place +
                           16);
        entries[i].head = test_head(&order->test, axis_value(order, run.first + i));
    }
}

static void rank_run(const index_builder *build, axis_run run, axis_entry *spare)
{
    const match_index *index = build->index;
    const axis *first = &index->orders[0], *second = &index->orders[1];
    uint32_t *ranks = index->ranks.levels[0], base = base_rank(index, run), end = run.first + run.count;
    if (build->rules->count == 2) {
        for (uint32_t i = run.first; i < end; i++)
            second->entries[i] = (axis_entry){0, first->entries[i].place, i};
        read_heads(second, run);
        axis_sort(second, run, spare);
        axis_make_guide(second, run);
    }
    for (uint32_t i = run.first; i < end; i++) {
        if (build->rules->count == 2)
            ranks[second->entries[i].note] = base + (i - run.first);
        else
            ranks[i] = base;
    }
    for (uint32_t i = run.first, least = NO_RANK; i < end; i++)
        first->entries[i].note = least = ranks[i] < least ? ranks[i] : least;
}

static axis_run add_places(index_builder *build, const uint32_t *places, uint32_t count)
{
    axis_entry *entries = build->index->orders[0].entries + build->added;
    for (size_t i = 0; i < count; i++)
        entries[i] = (axis_entry){.place = places[count - 1 - i]};
    build->added += count;
    return (axis_run){build->added - count, count};
}

axis_run match_index_add_run(index_builder *build, const uint32_t *places, uint32_t count)
{
    const axis *order = &build->index->orders[0];
    axis_run run = add_places(build, places, count);
    axis_entry *spare = (axis_entry *)build->spare->data;
    if (build->rules->count) {
        read_heads(order, run);
        axis_sort(order, run, spare);
    }
    if (!build->rules->picks_one_per_value)
        rank_run(build, run, spare);
    else if (count > 1)
        run.count = axis_keep_picked(order, run, build->rules, spare);
    axis_make_guide(order, run);
    return run;
}

static void build_staircases(index_builder *build)
{
    match_index *index = build->index;
    const axis *order = &index->orders[0];
    size_t count = index->run_rows;
    axis_entry *by_place = (axis_entry *)build->spare->data, *spare = by_place + count;
    uint32_t *best_first = (uint32_t *)(spare + count);
    for (uint32_t i = 0; i < count; i++) {
        span position =
            record_field_at(order->records + order->entries[i].place, build->rules->position_field);
        by_place[i] = (axis_entry){match_precedence(build->rules, position), .note = i};
    }
    axis_sort_heads(by_place, count, spare, best_first);
    for (size_t i = 0; i < count; i++)
        best_first[i] = by_place[i].note;
    index->best = staircases_build(build->staircase_words, index->ranks.levels[0], best_first, count,
                                   (uint32_t *)spare);
}

match_index *match_index_finish(index_builder *build, const uint32_t *null_places, uint32_t null_count)
{
    build->index->run_rows = build->added;
    add_places(build, null_places, null_count);
    rank_tree_rebuild(&build->index->ranks);
    if (build->rules->picks_by_place)
        build_staircases(build);
    buffer_release(build->spare);
    return build->index;
}

void match_index_free(match_index *index)
{
    if (!index)
        return;
    buffer_release(index->memory);
    free(index);
}

static void find_ends(const match_probes *asked, size_t test, uint32_t *ends)
{
    const axis *axes[GROUP_ROWS];
    for (size_t i = 0; i < asked->probes.count; i++)
        axes[i] = &asked->indexes[i]->orders[test];
    axis_find_ends(&(axis_search){&asked->rules->tests[test], axes, asked->runs, asked->probes}, ends);
}

ALWAYS_INLINE span probe_value(const match_probes *asked, size_t probe)
{
    return group_field(asked->probes.records, asked->rules->tests[0].probe_field)[asked->probes.picks[probe]];
}

ALWAYS_INLINE bool is_in_reach(const match_rules *rules, size_t way, const axis *order, size_t entry,
                               span value)
{
    const match_test *test = &rules->reach[way];
    test_bound bound = test_bound_of(test, value);
    ordinal_head head = order->entries[entry].head ^ test_inversion(&order->test) ^ test_inversion(test);
    return LIKELY(bound.is_exact) ? head < bound.limit : test_passes(test, axis_value(order, entry), value);
}

/* Whether the entry at `end` is nearer than the one before it. Records are read only if heads cannot tell. */
ALWAYS_INLINE bool is_nearer_above(const axis *order, size_t end, span value)
{
    ordinal_head middle = ordinal_head_of(value), down, up;
    if (LIKELY(ordinal_head_sum(middle, order->entries[end - 1].head, true, &down) &&
               ordinal_head_sum(order->entries[end].head, middle, true, &up) && !(up & 1)))
        return up < down;
    return match_is_nearer_above(value, axis_value(order, end - 1), axis_value(order, end));
}

/* A pick leaves each end just after the entry that it takes. */
ROW_LOOP static void find_closest(const match_probes *asked, match_result *found)
{
    const match_rules *rules = asked->rules;
    size_t count = asked->probes.count;
    for (size_t i = 0; rules->is_near && i < count; i++) {
        axis_run run = asked->runs[i];
        uint32_t end = found->ends[i];
        found->ends[i] +=
            end == run.first || (end < run.first + run.count &&
                                 is_nearer_above(asked->indexes[i]->orders, end, probe_value(asked, i)));
    }
    for (size_t i = 0; i < count; i++)
        found->fates[i] = found->ends[i] > asked->runs[i].first ? FATE_MATCHED : FATE_NONE_PASSES;
    for (size_t i = 0; rules->has_reach && i < count; i++) {
        const axis *order = asked->indexes[i]->orders;
        span value = probe_value(asked, i);
        if (found->fates[i] != FATE_MATCHED)
            continue;
        bool is_near = is_in_reach(rules, !order->test.is_inverted, order, found->ends[i] - 1, value) &
                       (!rules->is_near || is_in_reach(rules, 0, order, found->ends[i] - 1, value));
        found->fates[i] = is_near ? FATE_MATCHED : FATE_OUT_OF_REACH;
    }
}

static void find_limits(const match_probes *asked, match_result *found)
{
    const match_rules *rules = asked->rules;
    if (rules->count == 2)
        find_ends(asked, 1, found->limits);
    for (size_t i = 0, count = asked->probes.count; i < count; i++) {
        const match_index *index = asked->indexes[i];
        axis_run run = asked->runs[i];
        uint32_t limit = base_rank(index, run) + (rules->count == 2 ? found->limits[i] - run.first : 1);
        bool any_passes = found->ends[i] > run.first;
        bool is_matched = any_passes & (index->orders[0].entries[found->ends[i] - any_passes].note < limit);
        found->limits[i] = limit;
        found->fates[i] = is_matched                                         ? FATE_MATCHED
                          : rules->has_reach & (any_passes | rules->is_near) ? FATE_OUT_OF_REACH
                                                                             : FATE_NONE_PASSES;
    }
    for (size_t i = 0; rules->picks_by_place && i < asked->probes.count; i++)
        if (found->fates[i] == FATE_MATCHED)
            found->ends[i] = staircases_find(&asked->indexes[i]->best, found->ends[i], found->limits[i]) + 1;
}

void match_index_find(const match_probes *asked, match_result *found)
{
    found->next = 0;
    if (asked->rules->count)
        find_ends(asked, 0, found->ends);
    for (size_t i = 0; !asked->rules->count && i < asked->probes.count; i++) {
        found->ends[i] = asked->runs[i].first + 1;
        __builtin_prefetch(asked->indexes[i]->orders[0].entries + asked->runs[i].first);
    }
    (asked->rules->picks_one_per_value ? find_closest : find_limits)(asked, found);
}

/* Pairs on their way out. */
typedef struct {
    size_t count;
    uint16_t *rows;
    const uint8_t **keys;
    uint8_t *marks[GROUP_ROWS];
} pair_list;

ALWAYS_INLINE void write_pair(pair_list *pairs, const match_index *index, uint16_t row, size_t entry)
{
    const uint8_t *key = index->orders[0].records + index->orders[0].entries[entry].place;
    __builtin_prefetch(key);
    __builtin_prefetch(key + SLACK_BYTES);
    __builtin_prefetch(pairs->marks[pairs->count] = index->marks + entry);
    pairs->rows[pairs->count] = row;
    pairs->keys[pairs->count] = key;
}

/* Returns whether it has listed them all. */
ALWAYS_INLINE bool list_matches(const match_probes *asked, match_result *found, size_t probe,
                                pair_list *pairs)
{
    const match_index *index = asked->indexes[probe];
    const axis_entry *entries = index->orders[0].entries;
    uint32_t end = found->ends[probe], limit = found->limits[probe];
    for (bool has_more = true; has_more; pairs->count++) {
        if (pairs->count == GROUP_ROWS) {
            found->ends[probe] = end;
            return false;
        }
        /* Some entry up to here matches. If none before does, it is this one, and the tree is not read. */
        end--;
        has_more = end && entries[end - 1].note < limit;
        if (has_more && index->ranks.levels[0][end] >= limit) {
            end = rank_tree_previous(&index->ranks, end, limit);
            has_more = end && entries[end - 1].note < limit;
        }
        write_pair(pairs, index, asked->probes.picks[probe], end);
    }
    return true;
}

ROW_LOOP size_t match_index_next_pairs(const match_probes *asked, match_result *found, uint16_t *rows,
                                       const uint8_t **keys)
{
    pair_list pairs;
    pairs.count = 0;
    pairs.rows = rows;
    pairs.keys = keys;
    uint16_t matched[GROUP_ROWS];
    size_t count = 0, done = 0;
    for (size_t i = found->next; i < asked->probes.count; i++) {
        matched[count] = (uint16_t)i;
        count += found->fates[i] == FATE_MATCHED;
    }
    for (; asked->rules->pick != PICK_ALL && done < count; done++, pairs.count++)
        write_pair(&pairs, asked->indexes[matched[done]], asked->probes.picks[matched[done]],
                   found->ends[matched[done]] - 1);
    while (done < count && list_matches(asked, found, matched[done], &pairs))
        done++;
    found->next = done < count ? matched[done] : asked->probes.count;
    for (size_t i = 0; i < pairs.count; i++) {
        /* Writing a mark again would take its cache line from every other core. */
        uint8_t unshared, *mark = pairs.marks[i];
        __atomic_store_n(__atomic_load_n(mark, __ATOMIC_RELAXED) ? &unshared : mark, true, __ATOMIC_RELAXED);
    }
    return pairs.count;
}

void match_index_mark(const match_probes *asked, const match_result *found)
{
    for (size_t i = 0; i < asked->probes.count; i++) {
        if (found->fates[i] != FATE_MATCHED)
            continue;
        uint32_t *reached = asked->indexes[i]->reached + found->ends[i] - 1;
        uint32_t seen = __atomic_load_n(reached, __ATOMIC_RELAXED);
        while (seen < found->limits[i] && !__atomic_compare_exchange_n(reached, &seen, found->limits[i], true,
                                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            continue;
    }
}

void match_index_settle(const match_index *index)
{
    for (uint32_t entry = index->reached ? index->run_rows : 0, limit = 0; entry-- > 0;) {
        limit = index->reached[entry] > limit ? index->reached[entry] : limit;
        index->marks[entry] |= index->ranks.levels[0][entry] < limit;
    }
}
