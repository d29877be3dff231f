/* The unit in which records go through a stage. */
#pragma once

#include "common/base/bytes.h"

enum { GROUP_ROWS = 256 };

/* Records on their way between stages, as views of their fields, each with SLACK_BYTES after it. Stages work
 * a group at a time, so that cache misses overlap and checks are paid once. */
typedef struct {
    size_t count, capacity, width;
    span *fields;
    bool null[GROUP_ROWS]; /* the key matches nothing */
    uint64_t hash[GROUP_ROWS];
} group;

/* Some of a group's records. */
typedef struct {
    const group *records;
    const uint16_t *picks;
    size_t count;
} selection;

/* Makes a zeroed or used group an empty one for records of `width` fields. */
void group_prepare(group *records, size_t width);
void group_free(group *records);
selection group_all(const group *records);
/* Selects the records whose keys are null, and the others. `picks` is room for both. */
void group_split_nulls(const group *records, uint16_t *picks, selection *nulls, selection *others);

/* One field of every record. */
static inline span *group_field(const group *records, size_t field)
{
    return records->fields + field * records->capacity;
}

static inline selection selection_part(selection whole, size_t start, size_t count)
{
    return (selection){whole.records, whole.picks + start, count};
}
