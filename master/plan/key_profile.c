#include "master/plan/key_profile.h"
#include "master/input/typed/parquet_table.h"

#include "common/key/key_hash.h"
#include "format/row_keys.h"
#include "master/values/sampled_rows.h"

#include <stdlib.h>

#define LEAST_SAMPLE_BYTES (16 * KIB)
#define MOST_SAMPLE_BYTES (96 * KIB)
enum { COMMON_ROWS = 8, BINS = 2048 };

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

static void find_common_keys(key_profile *profile, const uint64_t *all, size_t count)
{
    uint64_t *hashes = allocate(count, sizeof *hashes);
    size_t kept = pick_candidates(all, count, hashes);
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

/* Counts the table's rows in the text and their bytes, and returns the hashes of their keys that are not
 * null. */
static uint64_t *hash_keys(const job *plan, const key_origin *origin, size_t parts, sampled_rows *sampled,
                           key_profile *profile, size_t *count)
{
    const table_plan *input = &plan->tables[origin->table];
    row_reader *reader = sampled->reader;
    key_maker keys = {&plan->keys,
                      &input->nulls,
                      origin->columns,
                      parts,
                      &sampled->made,
                      .row_limit_bytes = MAX_ROW_BYTES,
                      .described = input->format.described,
                      .values = &input->values};
    group records = {0};
    uint64_t *hashes = NULL;
    group_prepare(&records, 1);
    while ((records.count = sampled_rows_next(sampled, key_maker_capacity(&keys))) &&
           key_maker_fill(&keys, reader, &records, &sampled->why)) {
        span rows[GROUP_ROWS] = {0};
        if (input->format.kind != FORMAT_PARQUET)
            reader->originals(reader, rows);
        group_hash(&records, plan->seed);
        for (size_t i = 0; i < records.count; i++) {
            profile->bytes += (double)rows[i].size + 1;
            if (!records.null[i])
                APPEND(hashes, *count) = records.hash[i];
        }
        profile->rows += (double)records.count;
    }
    key_maker_free(&keys);
    group_free(&records);
    return hashes;
}

static uint64_t *take_profile(const job *plan, table *const *tables, const key_origin *origin, size_t parts,
                              key_profile *profile, size_t *count)
{
    table *input = tables[origin->table];
    size_t size = input->types ? 2 * LEAST_SAMPLE_BYTES * size_max(parts, 1)
                  : input->is_sized
                      ? size_clamp(input->estimated_bytes / 64, LEAST_SAMPLE_BYTES, MOST_SAMPLE_BYTES)
                      : MOST_SAMPLE_BYTES;
    if (input->types && parquet_table_is_dear_to_sample(input)) {
        profile->rows = input->estimated_rows;
        profile->bytes = (double)input->estimated_bytes;
        return NULL;
    }
    sampled_rows sampled;
    sampled_rows_open(&sampled, (sample_request){plan, origin->table, input, origin->columns, parts, size});
    uint64_t *hashes = hash_keys(plan, origin, parts, &sampled, profile, count);
    double whole = (double)input->estimated_bytes,
           scale = whole / (double)size_max(buffer_span(sampled.rows.text).size, 1);
    profile->rows = input->types ? input->estimated_rows : profile->rows * scale;
    profile->bytes =
        plan->tables[origin->table].format.kind == FORMAT_TAGGED ? profile->bytes * scale : whole;
    find_common_keys(profile, hashes, *count);
    sampled_rows_close(&sampled);
    return hashes;
}

void key_profiles_take(const job *plan, table *const *tables, const key_origin origins[2], size_t parts,
                       key_profile profiles[2])
{
    uint64_t *hashes[2] = {0};
    size_t counts[2] = {0};
    for (int which = 0; which < 2; which++)
        if (origins[which].is_known)
            hashes[which] =
                take_profile(plan, tables, &origins[which], parts, &profiles[which], &counts[which]);
    for (int which = 0; which < 2; which++) {
        size_t found = 0;
        for (size_t i = 0; hashes[which] && i < counts[which]; i++)
            found += hashes[which][i] == profiles[!which].top.hash;
        profiles[which].share_of_other_top = (double)found / (double)size_max(counts[which], 1);
        profiles[which].hashes = hashes[which];
        profiles[which].hash_count = counts[which];
    }
}

void key_profile_free(key_profile *profile)
{
    free(profile->common);
    free(profile->hashes);
}
