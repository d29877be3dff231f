#include "common/base/sample.h"

static uint64_t next_random(sample *keys)
{
    keys->random = keys->random * 6364136223846793005U + 1442695040888963407U;
    return keys->random >> 14;
}

bool sample_next(const sample *keys, size_t *cursor, span *key)
{
    if (keys->keys.size - *cursor < 2)
        return false;
    const uint8_t *at = keys->keys.data + *cursor;
    *key = (span){at + 2, (size_t)(at[0] | at[1] << 8)};
    if (key->size > keys->keys.size - *cursor - 2)
        return false;
    *cursor += 2 + key->size;
    return true;
}

span *sample_list(const sample *keys, size_t *count)
{
    span *list = NULL;
    size_t cursor = *count = 0;
    for (span key; sample_next(keys, &cursor, &key);)
        APPEND(list, *count) = key;
    return list;
}

/* Keeps one key of each two neighbours. */
static void halve(sample *keys)
{
    size_t cursor = 0, size = 0, seen = 0;
    uint64_t kept = 0;
    keys->count = 0;
    for (span key; sample_next(keys, &cursor, &key); seen++) {
        if (seen % 2 == 0)
            kept = next_random(keys) >> 49;
        if (seen % 2 == kept) {
            memmove(keys->keys.data + size, key.data - 2, key.size + 2);
            size += key.size + 2;
            keys->count++;
        }
    }
    keys->keys.size = size;
    keys->halvings += keys->halvings < MAX_HALVINGS;
}

uint64_t sample_add(sample *keys, span key)
{
    key.size = size_min(key.size, SAMPLE_KEY_BYTES);
    uint8_t *to = bytes_reserve(&keys->keys, 2 + key.size);
    to[0] = (uint8_t)key.size;
    to[1] = (uint8_t)(key.size >> 8);
    if (key.size)
        memcpy(to + 2, key.data, key.size);
    bytes_grew(&keys->keys, 2 + key.size);
    if (++keys->count > keys->max_count || keys->keys.size > keys->max_bytes)
        halve(keys);
    return sample_gap(keys);
}

uint64_t sample_gap(sample *keys)
{
    /* Even gaps would fall in step with patterns in the data. */
    return keys->halvings ? next_random(keys) % (2 * sample_stride(keys) - 1) : 0;
}

void sample_shrink(sample *keys, size_t max_count, size_t max_bytes)
{
    while (keys->count > 1 && (keys->count > max_count || keys->keys.size > max_bytes))
        halve(keys);
}

void sample_merge(sample *into, const sample *from)
{
    uint32_t halvings = from->halvings < MAX_HALVINGS ? from->halvings : MAX_HALVINGS;
    while (into->halvings < halvings)
        halve(into);
    bytes_reserve(&into->keys, size_min(from->keys.size, into->max_bytes));
    size_t cursor = 0;
    for (span key; sample_next(from, &cursor, &key);)
        if (into->halvings == halvings || next_random(into) >> (50 - (into->halvings - halvings)) == 0)
            sample_add(into, key);
}

void sample_free(sample *keys)
{
    bytes_free(&keys->keys);
    keys->count = keys->halvings = 0;
}
