#include "worker/join/key_stats.h"

#include "proto/plan/null_stop.h"

/* From here on the master hears of a heavy key at once, and again each time that it doubles. */
enum { URGENT_PAIRS = 1 << 23 };
enum { KEYS_AT_ONCE = 64 };
enum { HOT_FROM_HITS = 4096, HOT_LISTS = 16 };

void key_stats_init(key_stats *stats, const job *plan, size_t join, join_tally *counts, outbox *box)
{
    *stats = (key_stats){join, box, .lock = PTHREAD_MUTEX_INITIALIZER, .counts = counts};
    for (size_t i = 0; i < NULL_WORD_COUNT; i++) {
        uint8_t scratch[4 * SLACK_BYTES];
        bytes word = bytes_copy(span_of(null_words[i]));
        stats->null_word_keys[i] =
            bytes_copy(key_part(&plan->keys, &(null_spellings){0}, bytes_span(&word), scratch));
        stats->null_word_hashes[i] = key_hash(bytes_span(&stats->null_word_keys[i]), plan->seed);
        bytes_free(&word);
    }
}

void key_stats_free(key_stats *stats)
{
    for (size_t i = 0; i < NULL_WORD_COUNT; i++)
        bytes_free(&stats->null_word_keys[i]);
}

static const join_plan *plan_of(const key_observer *self)
{
    return &self->context->plan->joins[self->shared->join];
}

span selected_key(const void *context, size_t index)
{
    const selection *records = context;
    return group_field(records->records, 0)[records->picks[index]];
}

static void sample_some(key_observer *self, sample *keys, uint64_t *gap, size_t count, key_source *key_at,
                        const void *context)
{
    key_stats *shared = self->shared;
    size_t row = 0;
    if (!self->context->plan->sample_keys || !sample_is_due(gap, &row, count))
        return;
    /* One lock for them all: early on most rows are sampled, and lanes would pass it back and forth. */
    pthread_mutex_lock(&shared->lock);
    while (row < count) {
        /* Keys are fetched together, so that their cache misses overlap. */
        size_t rows[KEYS_AT_ONCE], taken = 0;
        span fetched[KEYS_AT_ONCE];
        for (; taken < KEYS_AT_ONCE && sample_is_due(gap, &row, count); *gap = sample_gap(keys))
            rows[taken++] = row++;
        for (size_t i = 0; i < taken; i++)
            fetched[i] = key_at(context, rows[i]);
        for (size_t i = 0; i < taken; i++)
            sample_add(keys, fetched[i]);
    }
    pthread_mutex_unlock(&shared->lock);
}

void observe_keys(key_observer *self, side which, bool matched, size_t count, key_source *key_at,
                  const void *context)
{
    join_tally *counts = self->shared->counts;
    sample_some(self, matched ? &counts->matched_keys : &counts->unmatched_keys[which],
                matched ? &self->matched_gap : &self->unmatched_gaps[which], count, key_at, context);
}

static void observe_longest_list(key_observer *self, const group *probes, const probe_result *found)
{
    size_t longest = SIZE_MAX;
    for (size_t hit = 0; hit < found->hit_count; hit++) {
        if (found->lists[hit] && UNLIKELY(found->lists[hit]->count > self->most_repeats)) {
            self->most_repeats = found->lists[hit]->count;
            longest = hit;
        }
    }
    if (longest == SIZE_MAX)
        return;
    span key = group_field(probes, 0)[found->hits[longest]];
    pthread_mutex_lock(&self->shared->lock);
    tally_note_repeated(self->shared->counts, (span){key.data, size_min(key.size, SAMPLE_KEY_BYTES)},
                        self->most_repeats);
    pthread_mutex_unlock(&self->shared->lock);
}

typedef struct {
    const group *probes;
    const probe_result *found;
} probed_group;

/* Few are asked for, once the sample has filled. */
static span repeat_at(const void *context, size_t index)
{
    const probed_group *from = context;
    size_t hit = 0;
    for (size_t seen = 0; (seen += from->found->was_matched[hit]) <= index;)
        hit++;
    return group_field(from->probes, 0)[from->found->hits[hit]];
}

/* Rows that are built are counted by the table. Counting those that probe would slow every join, so they are
 * sampled. */
void observe_repeats(key_observer *self, side build, const group *probes, const probe_result *found)
{
    if (!self->context->plan->sample_keys || !plan_of(self)->pair.field_count || !plan_of(self)->key_parts)
        return;
    if (build == SIDE_RIGHT) {
        if (found->any_list)
            observe_longest_list(self, probes, found);
        return;
    }
    uint16_t repeats = 0;
    for (size_t hit = 0; hit < found->hit_count; hit++)
        repeats += found->was_matched[hit];
    sample_some(self, &self->shared->counts->right_repeats, &self->repeat_gap, repeats, repeat_at,
                &(probed_group){probes, found});
}

void observe_table(key_observer *self, const hash_table *table)
{
    key_stats *shared = self->shared;
    for (size_t word = 0; word < NULL_WORD_COUNT; word++)
        if (plan_of(self)->watched_words >> word & 1 &&
            hash_table_has(table, bytes_span(&shared->null_word_keys[word]), shared->null_word_hashes[word]))
            shared->has_null_word = true;
}

void observe_heavy_key(key_observer *self, side build, span key, uint64_t build_rows, uint64_t probe_rows)
{
    key_stats *shared = self->shared;
    uint64_t pairs = build_rows * probe_rows;
    if (build_rows < 2 || pairs <= self->heaviest_pairs || !plan_of(self)->pair.field_count ||
        !plan_of(self)->key_parts)
        return;
    self->heaviest_pairs = pairs;
    key.size = size_min(key.size, SAMPLE_KEY_BYTES);
    heavy_key heavy = {.build = build}, *heaviest = &shared->counts->heaviest;
    heavy.rows[build] = build_rows;
    heavy.rows[side_other(build)] = probe_rows;
    pthread_mutex_lock(&shared->lock);
    uint64_t before = heavy_key_pairs(heaviest);
    if (pairs > before) {
        bytes_free(&heaviest->key);
        *heaviest = heavy;
        heaviest->key = bytes_copy(key);
    }
    pthread_mutex_unlock(&shared->lock);
    if (pairs >= URGENT_PAIRS && __builtin_clzll(pairs) < __builtin_clzll(before | 1)) {
        heavy.key = bytes_copy(key);
        outbox_send(shared->box, TO_MASTER,
                    (message){.kind = MESSAGE_HEAVY, .heavy = {(uint32_t)shared->join, heavy}});
    }
}

static size_t null_word_at(const key_observer *self, const group *probes, size_t row)
{
    const key_stats *shared = self->shared;
    size_t word = 0;
    while (word < NULL_WORD_COUNT &&
           !(probes->hash[row] == shared->null_word_hashes[word] &&
             plan_of(self)->watched_words >> word & 1 &&
             span_equal(group_field(probes, 0)[row], bytes_span(&shared->null_word_keys[word]))))
        word++;
    return word;
}

bool observe_null_words(key_observer *self, const group *probes, const probe_result *found, bool is_repeat)
{
    key_stats *shared = self->shared;
    join_tally *counts = &self->context->counts.joins[shared->join];
    if (LIKELY(!observer_has_null_word(self)))
        return true;
    for (size_t hit = 0; hit < found->hit_count; hit++) {
        size_t word = null_word_at(self, probes, found->hits[hit]);
        if (word == NULL_WORD_COUNT)
            continue;
        const key_list *list = found->any_list ? found->lists[hit] : NULL;
        counts->null_word_rows[word] += list ? list->count : 1;
        if (!list || is_repeat || !plan_of(self)->pair.field_count)
            continue;
        counts->null_word_repeats[word]++;
        if (++shared->null_word_repeats[word] >= NULL_STOP_ROWS)
            return null_stop_fail(self->context->plan, shared->join, word, &self->context->why);
    }
    return true;
}

static size_t null_word_of_key(const key_observer *self, span key)
{
    size_t word = 0;
    while (word < NULL_WORD_COUNT && !(span_equal(key, bytes_span(&self->shared->null_word_keys[word])) &&
                                       plan_of(self)->watched_words >> word & 1))
        word++;
    return word;
}

void observe_null_word_rows(key_observer *self, side which, size_t count, key_source *key_at,
                            const void *context)
{
    join_tally *counts = &self->context->counts.joins[self->shared->join];
    for (size_t row = 0; row < count; row++) {
        size_t word = null_word_of_key(self, key_at(context, row));
        if (word == NULL_WORD_COUNT)
            continue;
        counts->null_word_matched[which][word]++;
        counts->null_word_rows[word] += which == SIDE_LEFT && !plan_of(self)->pair.field_count;
    }
}

bool observe_null_word_pairs(key_observer *self, selection paired, uint64_t most_build_rows, uint64_t *so_far)
{
    join_tally *counts = &self->context->counts.joins[self->shared->join];
    for (size_t i = 0; i < paired.count; i++) {
        size_t word = null_word_of_key(self, group_field(paired.records, 0)[paired.picks[i]]);
        if (word == NULL_WORD_COUNT)
            continue;
        counts->null_word_rows[word]++;
        if (++so_far[word] > size_max(most_build_rows, GROUP_ROWS))
            return null_stop_fail(self->context->plan, self->shared->join, word, &self->context->why);
    }
    return true;
}

/* The key of a group's hits that has made most pairs so far. */
typedef struct {
    uint64_t pairs, hits;
    size_t hit;
} heaviest_hit;

static void add_hits(const probe_result *found, size_t hit, uint32_t count, heaviest_hit *heaviest)
{
    key_list *list = found->lists[hit];
    uint64_t hits = __atomic_add_fetch(&list->hits, count, __ATOMIC_RELAXED);
    if (hits * list->count > heaviest->pairs)
        *heaviest = (heaviest_hit){hits * list->count, hits, hit};
}

/* A hot key's hits are added up here first, or every lane would write its counter for each row. */
static heaviest_hit count_hits(const group *probes, const probe_result *found)
{
    struct {
        size_t hit;
        uint32_t count;
    } hot[HOT_LISTS] = {{0}};
    heaviest_hit heaviest = {0};
    for (size_t hit = 0; hit < found->hit_count; hit++) {
        const key_list *list = found->lists[hit];
        if (!list)
            continue;
        size_t slot = probes->hash[found->hits[hit]] % HOT_LISTS;
        if (LIKELY(__atomic_load_n(&list->hits, __ATOMIC_RELAXED) < HOT_FROM_HITS) ||
            (hot[slot].count && found->lists[hot[slot].hit] != list)) {
            add_hits(found, hit, 1, &heaviest);
        } else {
            hot[slot].hit = hit;
            hot[slot].count++;
        }
    }
    for (size_t slot = 0; slot < HOT_LISTS; slot++)
        if (hot[slot].count)
            add_hits(found, hot[slot].hit, hot[slot].count, &heaviest);
    return heaviest;
}

void observe_hits(key_observer *self, side build, const group *probes, const probe_result *found)
{
    if (!self->context->plan->sample_keys)
        return;
    if (!found->any_list || !plan_of(self)->pair.field_count)
        return;
    heaviest_hit heaviest = count_hits(probes, found);
    if (heaviest.pairs)
        observe_heavy_key(self, build, group_field(probes, 0)[found->hits[heaviest.hit]],
                          heaviest.pairs / heaviest.hits, heaviest.hits);
}
