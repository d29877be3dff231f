#include "common/base/group.h"

#include <stdlib.h>

/* Wide records make short groups, which then still fit in the first-level cache. */
enum { GROUP_SPANS = 2048 };

static uint16_t every_row[GROUP_ROWS];

__attribute__((constructor)) static void number_rows(void)
{
    for (size_t i = 0; i < GROUP_ROWS; i++)
        every_row[i] = (uint16_t)i;
}

void group_prepare(group *records, size_t width)
{
    records->count = 0;
    if (records->width == width)
        return;
    records->width = width;
    records->capacity = size_clamp(GROUP_SPANS / width, 1, GROUP_ROWS);
    records->fields = reallocate(records->fields, records->capacity * width, sizeof(span));
}

void group_free(group *records)
{
    free(records->fields);
    records->fields = NULL;
    records->width = 0;
}

selection group_all(const group *records)
{
    return (selection){records, every_row, records->count};
}

void group_split_nulls(const group *records, uint16_t *picks, selection *nulls, selection *others)
{
    *others = group_all(records);
    *nulls = selection_part(*others, 0, 0);
    if (!memchr(records->null, true, records->count))
        return;
    size_t front = 0, back = records->count;
    for (size_t i = 0; i < records->count; i++)
        picks[records->null[i] ? --back : front++] = (uint16_t)i;
    *others = (selection){records, picks, front};
    *nulls = (selection){records, picks + front, records->count - front};
}
