#include "master/plan/key_profile.h"

#include "common/key_field.h"
#include "proto/key_hash.h"

#include <stdlib.h>

#define SAMPLE_BYTES (96 * KIB)
enum { CLEARLY_COMMON_ROWS = 8 };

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
        *end = 0;
        bytes_grew(
            key, (size_t)((parts > 1 ? key_escape(part, end + (i != 0)) : copy_with_slack(end, part)) - end));
    }
    return true;
}

static int compare_hashes(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static void find_top_key(key_profile *profile)
{
    if (profile->count)
        qsort(profile->hashes, profile->count, sizeof *profile->hashes, compare_hashes);
    size_t most = CLEARLY_COMMON_ROWS - 1;
    for (size_t i = 0, repeats = 0; i < profile->count; i++) {
        repeats = i && profile->hashes[i] == profile->hashes[i - 1] ? repeats + 1 : 1;
        if (repeats > most) {
            most = repeats;
            profile->top_hash = profile->hashes[i];
            profile->top_share = (double)most / (double)profile->count;
        }
    }
}

key_profile key_profile_take(const job *plan, table *const *tables, const key_origin *origin, size_t parts)
{
    const table_plan *source = &plan->tables[origin->table];
    bytes sampled = table_sample(tables[origin->table], SAMPLE_BYTES), scratch = {0}, key = {0};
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
    find_top_key(&profile);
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
}
