#include "worker/match/match_index.h"

#include <stdlib.h>

enum { PREFETCH_RECORDS = 16, LEAST_RULED_ROWS = 16 };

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
    size_t ruler_bytes = rules->count == 2 ? count / LEAST_RULED_ROWS * sizeof(ruler) : 0;
    size_t reached_bytes = rules->gives_pairs ? 0 : word_bytes;
    index->count = (uint32_t)count;
    size_t staircase_bytes = rules->picks_by_place ? staircases_words(count) * sizeof(uint32_t) : 0;
    index->memory = buffer_try(orders * (entry_bytes + word_bytes) + tree_bytes + reached_bytes +
                               ruler_bytes + staircase_bytes + count + KIB);
    *build = (index_builder){index, .rules = rules, .free_ranks = NO_RANK - 1};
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
    index->rulers = take_room(&next, ruler_bytes);
    build->staircase_words = take_room(&next, staircase_bytes);
    return true;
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

/* False if the values fit none of up to `most_steps`. */
static bool find_ruler(const axis *order, axis_run run, uint32_t most_steps, ruler *found)
{
    /* A bound that was widened may be one that heads cannot place. */
    if (run.count < LEAST_RULED_ROWS || order->test.widening.size)
        return false;
    ordinal_head least = ORDINAL_HEAD_MAX, most = 0, varying = 0;
    bool has_tail = false;
    for (const axis_entry *entry = order->entries + run.first, *end = entry + run.count; entry < end;
         entry++) {
        ordinal_head head = entry->head;
        if (!head)
            continue;
        varying |= most ? head ^ most : 0;
        has_tail |= test_head_has_tail(&order->test, head);
        least = head < least ? head : least;
        most = head > most ? head : most;
    }
    uint64_t low = (uint64_t)varying, high = (uint64_t)(varying >> 64);
    uint32_t shift = (uint32_t)(low ? __builtin_ctzll(low) : high ? 64 + __builtin_ctzll(high) : 0);
    ordinal_head last = (most - least) >> shift;
    *found = (ruler){least, shift, (uint32_t)last + 2};
    return most && !has_tail && most_steps > 2 && last < most_steps - 2;
}

/* The count of its steps below a head, which is not an open end. */
ALWAYS_INLINE uint32_t steps_below(const ruler *grid, ordinal_head head)
{
    ordinal_head last = (head - 1 - grid->least) >> grid->shift;
    uint32_t steps = last < grid->steps - 2 ? (uint32_t)last + 2 : grid->steps;
    return head > grid->least ? steps : 1;
}

static void rank_by_second_value(index_builder *build, match_run *ranked, axis_entry *spare)
{
    const match_index *index = build->index;
    const axis *second = &index->orders[1];
    axis_run run = ranked->entries;
    uint32_t *ranks = index->ranks.levels[0], end = run.first + run.count;
    for (uint32_t i = run.first; i < end; i++)
        second->entries[i] = (axis_entry){0, index->orders[0].entries[i].place, i};
    read_heads(second, run);
    ruler grid;
    if (find_ruler(second, run, build->free_ranks - (index->count - end), &grid)) {
        index->rulers[build->ruler_count] = grid;
        *ranked = (match_run){run, build->free_ranks -= grid.steps, ++build->ruler_count};
        for (uint32_t i = run.first; i < end; i++)
            ranks[i] = ranked->least_rank +
                       (second->entries[i].head ? steps_below(&grid, second->entries[i].head) : 0);
        return;
    }
    ranked->least_rank = build->free_ranks -= run.count;
    axis_sort(second, run, spare);
    axis_make_guide(second, run);
    for (uint32_t i = run.first; i < end; i++)
        ranks[second->entries[i].note] = ranked->least_rank + (i - run.first);
}

static void rank_run(index_builder *build, match_run *ranked, axis_entry *spare)
{
    uint32_t *ranks = build->index->ranks.levels[0], end = ranked->entries.first + ranked->entries.count;
    if (build->rules->count == 2)
        rank_by_second_value(build, ranked, spare);
    else
        ranked->least_rank = --build->free_ranks;
    for (uint32_t i = ranked->entries.first, least = NO_RANK; i < end; i++) {
        ranks[i] = build->rules->count == 2 ? ranks[i] : ranked->least_rank;
        build->index->orders[0].entries[i].note = least = ranks[i] < least ? ranks[i] : least;
    }
}

static axis_run add_places(index_builder *build, const uint32_t *places, uint32_t count)
{
    axis_entry *entries = build->index->orders[0].entries + build->added;
    for (size_t i = 0; i < count; i++)
        entries[i] = (axis_entry){.place = places[count - 1 - i]};
    build->added += count;
    return (axis_run){build->added - count, count};
}

match_run match_index_add_run(index_builder *build, const uint32_t *places, uint32_t count)
{
    const axis *order = &build->index->orders[0];
    match_run run = {.entries = add_places(build, places, count)};
    axis_entry *spare = (axis_entry *)build->spare->data;
    if (build->rules->count) {
        read_heads(order, run.entries);
        axis_sort(order, run.entries, spare);
    }
    if (!build->rules->picks_one_per_value)
        rank_run(build, &run, spare);
    else if (count > 1)
        run.entries.count = axis_keep_picked(order, run.entries, build->rules, spare);
    axis_make_guide(order, run.entries);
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
    axis_run runs[GROUP_ROWS];
    for (size_t i = 0; i < asked->probes.count; i++) {
        axes[i] = &asked->indexes[i]->orders[test];
        runs[i] = test && asked->runs[i].ruler ? (axis_run){0} : asked->runs[i].entries;
    }
    axis_find_ends(&(axis_search){&asked->rules->tests[test], axes, runs, asked->probes}, ends);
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
        axis_run run = asked->runs[i].entries;
        uint32_t end = found->ends[i];
        found->ends[i] +=
            end == run.first || (end < run.first + run.count &&
                                 is_nearer_above(asked->indexes[i]->orders, end, probe_value(asked, i)));
    }
    for (size_t i = 0; i < count; i++)
        found->fates[i] = found->ends[i] > asked->runs[i].entries.first ? FATE_MATCHED : FATE_NONE_PASSES;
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

ALWAYS_INLINE void rank_second_bounds(const match_probes *asked, uint32_t *limits)
{
    const match_test test = asked->rules->tests[1];
    const span *values = group_field(asked->probes.records, test.probe_field);
    size_t count = asked->probes.count;
    bool are_all_ruled = true;
    for (size_t i = 0; i < count; i++)
        are_all_ruled &= asked->runs[i].ruler != 0;
    if (!are_all_ruled)
        find_ends(asked, 1, limits);
    for (size_t i = 0; i < count; i++) {
        const match_run *run = &asked->runs[i];
        limits[i] = run->ruler ? steps_below(asked->indexes[i]->rulers + run->ruler - 1,
                                             test_bound_of(&test, values[asked->probes.picks[i]]).limit)
                               : limits[i] - run->entries.first;
    }
}

ROW_LOOP static void find_limits(const match_probes *asked, match_result *found)
{
    const match_rules *rules = asked->rules;
    if (rules->count == 2)
        rank_second_bounds(asked, found->limits);
    for (size_t i = 0, count = asked->probes.count; i < count; i++) {
        const match_index *index = asked->indexes[i];
        uint32_t limit = asked->runs[i].least_rank + (rules->count == 2 ? found->limits[i] : 1);
        bool any_passes = found->ends[i] > asked->runs[i].entries.first;
        const axis_entry *last = &index->orders[0].entries[found->ends[i] - any_passes];
        bool is_matched = any_passes & (last->note < limit);
        __builtin_prefetch((const uint8_t *)last - sizeof last->note);
        found->limits[i] = limit;
        bool is_out_of_reach = rules->has_reach & (any_passes | rules->is_near);
        found->fates[i] = (uint8_t)(!is_matched * (FATE_NONE_PASSES + is_out_of_reach));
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
        found->ends[i] = asked->runs[i].entries.first + 1;
        __builtin_prefetch(asked->indexes[i]->orders[0].entries + asked->runs[i].entries.first);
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
    uint16_t matched[GROUP_ROWS] = {0};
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
