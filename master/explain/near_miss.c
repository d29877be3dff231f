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
    uint16_t size;
    bool matched;
} sampled_key;

/* One side's keys, the unmatched ones first. */
typedef struct {
    sampled_key *keys;
    size_t count, unmatched;
    uint32_t *slots; /* open addressing: a key's place plus one */
    size_t slot_mask;
} side_keys;

typedef struct {
    const key_rules *rules;
    const join_plan *plan;
    const join_tally *counts;
    side_keys sides[2];
    bytes loosened;
    unsigned last_option; /* that made a match by itself; the next near miss is likely of the same kind */
} search;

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

static void hash_sample(search *state, const sample *from, bool matched, side_keys *into)
{
    size_t cursor = 0;
    for (span key; sample_next(from, &cursor, &key);) {
        /* The missing end of a cut key may be where it differs. */
        if (key.size >= SAMPLE_KEY_BYTES)
            continue;
        state->loosened.size = 0;
        loosen(state, ALL_OPTIONS, key);
        span loose = bytes_span(&state->loosened);
        if (state->rules->match_null || !key_has_null(state->plan->key_parts, loose))
            APPEND(into->keys, into->count) = (sampled_key){
                key.data, (uint32_t)XXH3_64bits(loose.data, loose.size), (uint16_t)key.size, matched};
    }
}

static void index_key(side_keys *all, size_t place)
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

static void gather_side(search *state, side which)
{
    side_keys *all = &state->sides[which];
    hash_sample(state, &state->counts->unmatched_keys[which], false, all);
    all->unmatched = all->count;
    if (!state->counts->unmatched_keys[side_other(which)].count)
        return;
    hash_sample(state, &state->counts->matched_keys[which], true, all);
    while (all->slot_mask < 3 * all->count)
        all->slot_mask = 2 * all->slot_mask + 1;
    all->slots = allocate(all->slot_mask + 1, sizeof *all->slots);
    for (size_t place = 0; place < all->count; place++)
        index_key(all, place);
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

/* Returns the key of `others` that is nearest to `key`, and the options that it needs; or NULL. */
static const sampled_key *find_nearest(search *state, const side_keys *others, const sampled_key *key,
                                       unsigned *set)
{
    const sampled_key *nearest = NULL;
    int fewest = NEAR_MISS_OPTIONS;
    for (size_t slot = key->hash & others->slot_mask; others->slots[slot];
         slot = (slot + 1) & others->slot_mask) {
        const sampled_key *other = &others->keys[others->slots[slot] - 1];
        if (other->hash != key->hash)
            continue;
        int limit = fewest + (!nearest || is_lesser(other, key_of(nearest)));
        unsigned needed = limit > 1 ? least_options(state, key_of(key), key_of(other), limit) : 0;
        if (needed) {
            nearest = other;
            *set = needed;
            fewest = __builtin_popcount(needed);
        }
    }
    return nearest;
}

/* How many of a side's distinct keys each one in its sample stands for. */
static double keys_per_sampled_key(const search *state, side which, bool matched)
{
    const join_tally *counts = state->counts;
    double stride =
        (double)sample_stride(matched ? &counts->matched_keys[which] : &counts->unmatched_keys[which]);
    side build = state->plan->build;
    if (which == build)
        return stride;
    /* A key that the probe side repeats has that many chances to be sampled. */
    double repeats = (double)counts->matched[which] / fmax((double)counts->matched[build], 1);
    return fmax(stride / fmax(repeats, 1), 1);
}

static void search_side(search *state, side from, near_miss found[NEAR_MISS_SETS])
{
    side other = side_other(from);
    const side_keys *ours = &state->sides[from];
    const double weights[2] = {keys_per_sampled_key(state, other, false),
                               keys_per_sampled_key(state, other, true)};
    near_miss seen[NEAR_MISS_SETS] = {0};
    double hits[NEAR_MISS_SETS] = {0};
    for (size_t i = 0; i < ours->unmatched; i++) {
        unsigned set = 0;
        const sampled_key *nearest = find_nearest(state, &state->sides[other], &ours->keys[i], &set);
        if (!nearest)
            continue;
        if (is_lesser(&ours->keys[i], seen[set].example[from])) {
            seen[set].example[from] = key_of(&ours->keys[i]);
            seen[set].example[other] = key_of(nearest);
        }
        hits[set] += weights[nearest->matched];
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
    if (!plan->key_parts)
        return;
    search state = {.rules = rules, .plan = plan, .counts = counts};
    gather_side(&state, SIDE_LEFT);
    gather_side(&state, SIDE_RIGHT);
    search_side(&state, SIDE_LEFT, found);
    search_side(&state, SIDE_RIGHT, found);
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++) {
        free(state.sides[which].keys);
        free(state.sides[which].slots);
    }
    bytes_free(&state.loosened);
}

void near_miss_describe(unsigned set, bytes *to)
{
    for (unsigned option = 0; option < NEAR_MISS_OPTIONS; option++)
        if (set >> option & 1)
            bytes_printf(to, "%s%s", option_names[option], set >> option > 1 ? " " : "");
}
