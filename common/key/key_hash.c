#include "common/key/key_hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

__attribute__((flatten)) uint64_t key_hash(span key, uint64_t seed)
{
    if (key.size > sizeof(short_key))
        return XXH3_64bits_withSeed(key.data, key.size, seed);
    short_key padded = short_key_of(key);
    return XXH3_64bits_withSeed(&padded, sizeof padded, seed) + key.size * HASH_MIXER;
}

ROW_LOOP __attribute__((flatten)) void group_hash(group *records, uint64_t seed)
{
    const span *keys = group_field(records, 0);
    for (size_t i = 0, count = records->count; i < count; i++)
        records->hash[i] = key_hash(keys[i], seed);
}
