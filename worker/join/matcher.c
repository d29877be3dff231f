#include "worker/join/matcher.h"

static bool pair_all(const group *records, const probe_result *found, pair_sink out)
{
    if (!found->any_list)
        return out.take(out.context, (selection){records, found->hits, found->hit_count}, found->first);
    const uint8_t *keys[GROUP_ROWS];
    uint16_t picks[GROUP_ROWS];
    size_t count = 0;
    for (size_t hit = 0; hit < found->hit_count; hit++) {
        const key_list *list = found->lists[hit];
        const uint8_t *base = list ? found->first[hit] - list->places[0] : found->first[hit];
        for (uint32_t i = 0, members = list ? list->count : 1; i < members; i++) {
            keys[count] = base + (list ? list->places[i] : 0);
            hash_table_prefetch(keys[count], found->prefetch_bytes);
            picks[count++] = found->hits[hit];
            if (count < GROUP_ROWS)
                continue;
            if (!out.take(out.context, (selection){records, picks, count}, keys))
                return false;
            count = 0;
        }
    }
    return out.take(out.context, (selection){records, picks, count}, keys);
}

const matcher *matcher_for(const join_plan *join)
{
    static const matcher equal_keys = {pair_all};
    (void)join;
    return &equal_keys;
}
