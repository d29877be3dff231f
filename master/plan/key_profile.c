#include "master/plan/key_profile.h"

#include "format/text/key_field.h"
#include "proto/wire/key_hash.h"

#include <stdlib.h>

#define LEAST_SAMPLE_BYTES (16 * KIB)
#define MOST_SAMPLE_BYTES (96 * KIB)
enum { COMMON_ROWS = 8, BINS = 2048 };

/* False for a null key. */
static bool make_key(const job *plan, const key_origin *origin, size_t parts, span text, uint32_t start,
                     const uint32_t *ends, bytes *scratch, bytes *key)
{
    const table_plan *source = &plan->tables[origin->table];
    key->size = 0;
    bytes_reserve(key, 0);
    for (size_t i = 0; i < parts; i++) {
        span raw = row_field(text.data, start, ends, origin->columns[i]);
        span part = key_field_part(&plan->keys, &source->nulls, &source->format, raw,
                                   bytes_reserve(scratch, key_field_bound(raw.size)));
        if (!part.size && !plan->keys.match_null)
            return false;
        uint8_t *end = bytes_reserve(key, 2 * part.size + 1);
        bytes_grew(key, (size_t)(key_add_part(end, parts, i, part) - end));
    }
    return true;
}

/* Sorting every hash would take longer than a small join. Counting them in bins first leaves few to sort. */
static size_t pick_candidates(const uint64_t *hashes, size_t count, uint64_t *picked)
{
    uint32_t *bins = allocate(BINS, sizeof *bins);
    for (size_t i = 0; i < count; i++)
        bins[hashes[i] % BINS]++;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (bins[hashes[i] % BINS] >= COMMON_ROWS)
            picked[kept++] = hashes[i];
    free(bins);
    return kept;
}

static int compare_hashes(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static void find_common_keys(key_profile *profile)
{
    size_t count = profile->count;
    uint64_t *hashes = allocate(count, sizeof *hashes);
    size_t kept = pick_candidates(profile->hashes, count, hashes);
    if (kept)
        qsort(hashes, kept, sizeof *hashes, compare_hashes);
    for (size_t start = 0, end = 1; start < kept; start = end++) {
        while (end < kept && hashes[end] == hashes[start])
            end++;
        common_key found = {hashes[start], (double)(end - start) / (double)count, end - start};
        if (found.rows >= COMMON_ROWS)
            APPEND(profile->common, profile->common_count) = found;
        if (found.rows >= size_max(COMMON_ROWS, profile->top.rows))
            profile->top = found;
    }
    free(hashes);
}

key_profile key_profile_take(const job *plan, table *const *tables, const key_origin *origin, size_t parts)
{
    const table_plan *source = &plan->tables[origin->table];
    size_t size =
        size_clamp(tables[origin->table]->estimated_bytes / 64, LEAST_SAMPLE_BYTES, MOST_SAMPLE_BYTES);
    bytes sampled =
              table_sample(tables[origin->table], tables[origin->table]->is_sized ? size : MOST_SAMPLE_BYTES),
          scratch = {0}, key = {0};
    span text = bytes_span(&sampled);
    uint32_t *ends = allocate(source->columns, sizeof *ends);
    key_profile profile = {0};
    for (row_extent row = {0}; row.next < text.size;) {
        row = row_scan(&source->format, text, row.next, false, ends, source->columns);
        span line = {text.data + row.start, row.end - row.start};
        if (row.form > ROW_IRREGULAR || row.fields < source->columns ||
            (source->tag && row_tag(line) != source->tag))
            continue;
        profile.rows++;
        profile.bytes += row.next - row.start;
        if (make_key(plan, origin, parts, text, row.start + (source->tag ? TAG_BYTES : 0), ends, &scratch,
                     &key))
            APPEND(profile.hashes, profile.count) = key_hash(bytes_span(&key), plan->seed);
    }
    double whole = (double)tables[origin->table]->estimated_bytes,
           scale = whole / (double)size_max(text.size, 1);
    profile.rows *= scale;
    profile.bytes = source->tag ? profile.bytes * scale : whole;
    find_common_keys(&profile);
    bytes_free(&sampled);
    bytes_free(&scratch);
    bytes_free(&key);
    free(ends);
    return profile;
}

double key_profile_share(const key_profile *profile, uint64_t hash)
{
    size_t found = 0;
    for (size_t i = 0; i < profile->count; i++)
        found += profile->hashes[i] == hash;
    return (double)found / (double)size_max(profile->count, 1);
}

void key_profile_free(key_profile *profile)
{
    free(profile->hashes);
    free(profile->common);
}
