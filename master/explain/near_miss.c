/* Each sampled key is hashed as it would be under all the options at once. Only where two hashes meet is the
 * least set of options worked out, on the keys themselves. */
#include "master/explain/near_miss.h"

#include <math.h>
#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { ALL_OPTIONS = NEAR_MISS_SETS - 1, MAX_SPELLINGS = 8 /* of one key that are tried */ };

static const char *const option_names[NEAR_MISS_OPTIONS] = {"--ignore-case", "--normalize", "--trim",
                                                            "--numeric"};

typedef struct {
    const uint8_t *data;
    uint32_t hash;
    uint32_t size;
} sampled_key;

/* One sample's keys. */
typedef struct {
    sampled_key *keys;
    size_t count;
    uint32_t *slots; /* open addressing: a key's place plus one */
    size_t slot_mask;
    double weight; /* how many distinct keys each one stands for */
} key_set;

typedef struct {
    const key_rules *rules;
    const join_plan *plan;
    const join_tally *counts;
    key_set unmatched[2], matched;
    bytes loosened;
    unsigned last_option; /* that made a match by itself; the next near miss is likely of the same kind */
} search;

/* The key of the other side that is nearest to an unmatched one. */
typedef struct {
    const sampled_key *key; /* or NULL */
    unsigned set;           /* the options that make them match */
    double weight;
} partner;

static span key_of(const sampled_key *key)
{
    return (span){key->data, key->size};
}

static void loosen(search *state, unsigned set, span key)
{
    key_rules looser = *state->rules;
    looser.ignore_case |= (set & 1) != 0;
    looser.normalize |= (set & 2) != 0;
    looser.trim |= (set & 4) != 0;
    looser.numeric |= (set & 8) != 0;
    key_loosen(state->rules, &looser, state->plan->key_parts, key, &state->loosened);
}

static void index_key(key_set *all, size_t place)
{
    const sampled_key *key = &all->keys[place];
    size_t slot = key->hash & all->slot_mask;
    for (size_t spellings = 0; all->slots[slot]; slot = (slot + 1) & all->slot_mask) {
        const sampled_key *other = &all->keys[all->slots[slot] - 1];
        if (other->hash == key->hash &&
            (++spellings == MAX_SPELLINGS || span_equal(key_of(other), key_of(key))))
            return;
    }
    all->slots[slot] = (uint32_t)place + 1;
}

static key_set gather(search *state, const sample *from, double weight)
{
    key_set all = {allocate(from->count, sizeof *all.keys), .weight = weight};
    while (all.slot_mask < 3 * from->count)
        all.slot_mask = 2 * all.slot_mask + 1;
    all.slots = allocate(all.slot_mask + 1, sizeof *all.slots);
    size_t cursor = 0;
    for (span key; sample_next(from, &cursor, &key);) {
        /* The missing end of a cut key may be where it differs. */
        if (key.size >= SAMPLE_KEY_BYTES)
            continue;
        state->loosened.size = 0;
        loosen(state, ALL_OPTIONS, key);
        span loose = bytes_span(&state->loosened);
        if (!state->rules->match_null && key_has_null(state->plan->key_parts, loose))
            continue;
        all.keys[all.count] =
            (sampled_key){key.data, (uint32_t)XXH3_64bits(loose.data, loose.size), (uint32_t)key.size};
        index_key(&all, all.count++);
    }
    return all;
}

static void key_set_free(key_set *all)
{
    free(all->keys);
    free(all->slots);
}

static bool equal_under(search *state, unsigned set, span one, span other)
{
    state->loosened.size = 0;
    loosen(state, set, one);
    size_t first_size = state->loosened.size;
    loosen(state, set, other);
    return span_equal((span){state->loosened.data, first_size},
                      span_from(bytes_span(&state->loosened), first_size));
}

/* The least set of under `limit` options that makes two keys equal, or 0. */
static unsigned least_options(search *state, span one, span other, int limit)
{
    if (span_equal(one, other))
        return 0;
    if (state->last_option && equal_under(state, state->last_option, one, other))
        return state->last_option;
    for (int size = 1; size < limit; size++) {
        for (unsigned set = 1; set <= ALL_OPTIONS; set++) {
            if (__builtin_popcount(set) != size || !equal_under(state, set, one, other))
                continue;
            if (size == 1)
                state->last_option = set;
            return set;
        }
    }
    return 0;
}

/* Samples are in no fixed order, so ties go to the lesser key: a join then gives the same example each time.
 */
static bool is_lesser(const sampled_key *key, span other)
{
    return !other.data || span_compare(key_of(key), other) < 0;
}

static void look_for_nearer(search *state, const key_set *others, const sampled_key *key, partner *nearest)
{
    for (size_t slot = key->hash & others->slot_mask; others->slots[slot];
         slot = (slot + 1) & others->slot_mask) {
        const sampled_key *other = &others->keys[others->slots[slot] - 1];
        if (other->hash != key->hash)
            continue;
        int limit = nearest->key ? __builtin_popcount(nearest->set) + is_lesser(other, key_of(nearest->key))
                                 : NEAR_MISS_OPTIONS + 1;
        unsigned needed = limit > 1 ? least_options(state, key_of(key), key_of(other), limit) : 0;
        if (needed)
            *nearest = (partner){other, needed, others->weight};
    }
}

static double unmatched_weight(const join_plan *plan, const join_tally *counts, side which)
{
    double stride = (double)sample_stride(&counts->unmatched_keys[which]);
    if (which == plan->build)
        return stride;
    /* A key that the probe side repeats has that many chances to be sampled. */
    double repeats = (double)counts->matched[which] / fmax((double)counts->matched[plan->build], 1);
    return fmax(stride / fmax(repeats, 1), 1);
}

static void search_side(search *state, side from, near_miss found[NEAR_MISS_SETS])
{
    side other = side_other(from);
    const key_set *ours = &state->unmatched[from];
    near_miss seen[NEAR_MISS_SETS] = {0};
    double hits[NEAR_MISS_SETS] = {0};
    for (const sampled_key *key = ours->keys; key < ours->keys + ours->count; key++) {
        partner nearest = {0};
        look_for_nearer(state, &state->unmatched[other], key, &nearest);
        look_for_nearer(state, &state->matched, key, &nearest);
        if (!nearest.key)
            continue;
        if (is_lesser(key, seen[nearest.set].example[from])) {
            seen[nearest.set].example[from] = key_of(key);
            seen[nearest.set].example[other] = key_of(nearest.key);
        }
        hits[nearest.set] += nearest.weight;
    }
    double rows = (double)(state->counts->unmatched[from] - state->counts->null_keys[from]);
    double sampled = fmax((double)state->counts->unmatched_keys[from].count, 1);
    for (unsigned set = 1; set <= ALL_OPTIONS; set++) {
        seen[set].from = from;
        seen[set].rows = hits[set] > 0 ? (uint64_t)fmax(round(rows * fmin(hits[set] / sampled, 1)), 1) : 0;
        if (seen[set].rows > found[set].rows)
            found[set] = seen[set];
    }
}

void near_miss_find(const key_rules *rules, const join_plan *plan, const join_tally *counts,
                    near_miss found[NEAR_MISS_SETS])
{
    memset(found, 0, NEAR_MISS_SETS * sizeof *found);
    if (!plan->key_parts ||
        !(counts->unmatched_keys[SIDE_LEFT].count + counts->unmatched_keys[SIDE_RIGHT].count))
        return;
    search state = {.rules = rules, .plan = plan, .counts = counts};
    state.matched = gather(&state, &counts->matched_keys, (double)sample_stride(&counts->matched_keys));
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++)
        state.unmatched[which] =
            gather(&state, &counts->unmatched_keys[which], unmatched_weight(plan, counts, which));
    search_side(&state, SIDE_LEFT, found);
    search_side(&state, SIDE_RIGHT, found);
    key_set_free(&state.matched);
    key_set_free(&state.unmatched[SIDE_LEFT]);
    key_set_free(&state.unmatched[SIDE_RIGHT]);
    bytes_free(&state.loosened);
}

void near_miss_describe(unsigned set, bytes *to)
{
    for (unsigned option = 0; option < NEAR_MISS_OPTIONS; option++)
        if (set >> option & 1)
            bytes_printf(to, "%s%s", option_names[option], set >> option > 1 ? " " : "");
}
