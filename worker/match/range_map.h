/* Divides one key's build records into ranges of their first value, and says which ranges a probe must visit.
 *
 * No build record is copied. The map knows each range's least and greatest values, so it knows that a probe
 * has a match in each range that it sends it to, but for the one range in which its bound falls. So there are
 * no more copies of probes than pairs, and one range can tell alone whether the probe matches at all. */
#pragma once

#include "common/key/splitters.h"
#include "worker/match/axis.h"

/* What some build records hold of each range. Zeroed but for `rules` and `count`, it is empty. */
typedef struct {
    const match_rules *rules;
    size_t count;
    struct range_extent *extents;
} range_census;

/* The last range is for open ends, and `bounds` divides the others. With no bounds, all values are the same,
 * and records are dealt out in turn. Fills in `ranges`, which is indexed as the group is. */
void range_census_add(range_census *census, const splitters *bounds, selection records, uint64_t *dealt,
                      uint16_t *ranges);
/* As records, which range_census_merge() takes. That returns false if they are malformed. */
buffer *range_census_pack(const range_census *census);
bool range_census_merge(range_census *census, span packed);
void range_census_free(range_census *census);

typedef struct range_map range_map;

range_map *range_map_new(const range_census *census);
void range_map_free(range_map *map); /* takes NULL */

/* The ranges of some probes, one for each at a time. */
typedef struct {
    selection probes;            /* that have a range in this round */
    uint16_t ranges[GROUP_ROWS]; /* indexed as the group is */

    const range_map *map;
    ordinal_head *sent;
    uint16_t picks[GROUP_ROWS], bound_in[GROUP_ROWS], home[GROUP_ROWS], next[GROUP_ROWS];
    uint64_t worst[GROUP_ROWS];
} range_routes;

/* The first round has every probe's home: the range that says whether it matches. `sent` has a zeroed item
 * for each range, in which a join with no pairs remembers what needs no further copies. */
void range_routes_start(range_routes *routes, const range_map *map, selection probes, ordinal_head *sent);
/* Each later round has copies, which only pair and mark. False when there are none. */
bool range_routes_next(range_routes *routes);

/* A probe with a null key is never stored, so among stored ones that flag marks a copy. */
static inline void range_routes_flag_copies(group *records)
{
    memset(records->null, true, records->count);
}
