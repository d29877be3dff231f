#include "master/plan/columns/name_pairs.h"

#include "master/input/names.h"

#include <stdlib.h>

typedef struct {
    bytes name;
    uint32_t column;
} named_column;

typedef struct {
    named_column *items;
    size_t count;
} sorted_names;

static int compare_named(const void *left, const void *right)
{
    const named_column *a = left, *b = right;
    int order = span_compare(bytes_span(&a->name), bytes_span(&b->name));
    return order ? order : (a->column > b->column) - (a->column < b->column);
}

static sorted_names sort_names(const name_list *list, const bool *is_taken, bytes (*spell)(span name))
{
    sorted_names sorted = {allocate(list->count, sizeof *sorted.items), 0};
    for (uint32_t i = 0; i < list->count; i++)
        if (!is_taken[i])
            sorted.items[sorted.count++] = (named_column){spell(bytes_span(&list->names[i])), i};
    qsort(sorted.items, sorted.count, sizeof *sorted.items, compare_named);
    return sorted;
}

static void sorted_free(sorted_names *sorted)
{
    for (size_t i = 0; i < sorted->count; i++)
        bytes_free(&sorted->items[i].name);
    free(sorted->items);
}

static void pair_by(const name_list *const lists[2], bool *const is_taken[2], bytes (*spell)(span name),
                    uint32_t *partners)
{
    sorted_names left = sort_names(lists[0], is_taken[0], spell);
    sorted_names right = sort_names(lists[1], is_taken[1], spell);
    for (size_t i = 0, k = 0; i < left.count && k < right.count;) {
        const named_column *a = &left.items[i], *b = &right.items[k];
        int order = span_compare(bytes_span(&a->name), bytes_span(&b->name));
        if (!order) {
            partners[a->column] = b->column;
            is_taken[0][a->column] = is_taken[1][b->column] = true;
        }
        i += order <= 0;
        k += order >= 0;
    }
    sorted_free(&left);
    sorted_free(&right);
}

uint32_t *name_pairs_find(const name_list *const lists[2], bool *const is_taken[2])
{
    uint32_t *partners = allocate(lists[0]->count, sizeof *partners);
    for (uint32_t i = 0; i < lists[0]->count; i++)
        partners[i] = NO_PARTNER;
    pair_by(lists, is_taken, bytes_copy, partners);
    pair_by(lists, is_taken, column_name_fold, partners);
    return partners;
}
