#include "master/plan/columns/name_list.h"

#include "common/cli/nearest.h"
#include "master/input/names.h"

#include <search.h>
#include <stdlib.h>
#include <xxhash.h>

enum { LISTED_BYTES = 900 };

/* Names that fold to the same are neighbours in the tree, so it can be searched in both ways. A hash stands
 * in for the folded name, which would double the memory that a wide table takes. */
typedef struct {
    span name;
    uint64_t folded_hash;
    name_match exact, alike;
} tree_entry;

static tree_entry entry_for(span name)
{
    bytes folded = column_name_fold(name);
    tree_entry entry = {.name = name, .folded_hash = XXH3_64bits(folded.data, folded.size)};
    bytes_free(&folded);
    return entry;
}

static int compare_alike(const void *left, const void *right)
{
    const tree_entry *a = left, *b = right;
    if (a->folded_hash != b->folded_hash)
        return a->folded_hash < b->folded_hash ? -1 : 1;
    return column_names_compare(a->name, b->name);
}

static int compare_exact(const void *a, const void *b)
{
    int order = compare_alike(a, b);
    return order ? order : span_compare(((const tree_entry *)a)->name, ((const tree_entry *)b)->name);
}

void name_list_add(name_list *list, span name)
{
    APPEND(list->names, list->count) = bytes_copy(name);
    uint32_t column = list->count - 1;
    tree_entry *entry = allocate(1, sizeof *entry);
    *entry = entry_for(bytes_span(&list->names[column]));
    entry->exact = entry->alike = (name_match){MATCH_ONE, column, false};
    tree_entry **twin = tfind(entry, &list->tree, compare_alike);
    if (twin) {
        (*twin)->alike.kind = MATCH_SEVERAL;
        entry->alike = (*twin)->alike;
    }
    tree_entry **found = tsearch(entry, &list->tree, compare_exact);
    if (!found)
        out_of_memory();
    if (*found != entry) {
        (*found)->exact.kind = MATCH_SEVERAL;
        free(entry);
    }
}

void name_list_free(name_list *list)
{
    tdestroy(list->tree, free);
    bytes_list_free(list->names, list->count);
    *list = (name_list){0};
}

name_match name_list_exact(const name_list *list, span name)
{
    tree_entry wanted = entry_for(name), **found = tfind(&wanted, &list->tree, compare_exact);
    return found ? (*found)->exact : (name_match){0};
}

static name_match find_alike(const name_list *list, span name)
{
    tree_entry wanted = entry_for(name), **found = tfind(&wanted, &list->tree, compare_alike);
    return found ? (*found)->alike : (name_match){0};
}

name_match name_list_find(const name_list *list, span wanted)
{
    uint32_t number = column_number(wanted);
    bool only_number = number && memchr(wanted.data, '#', wanted.size);
    name_match named = only_number ? (name_match){0} : name_list_exact(list, wanted);
    if (named.kind == MATCH_NONE && !only_number)
        named = find_alike(list, wanted);
    if (number == 0 || number > list->count || named.kind == MATCH_SEVERAL)
        return named;
    if (named.kind == MATCH_ONE && named.column != number - 1)
        return (name_match){MATCH_NAME_AND_NUMBER, named.column, false};
    return (name_match){MATCH_ONE, number - 1, true};
}

span name_list_nearest(const name_list *list, span wanted)
{
    nearest search = {.typed = wanted};
    for (uint32_t i = 0; i < list->count && !column_number(wanted); i++)
        nearest_offer(&search, span_trim_spaces(bytes_span(&list->names[i])));
    return search.best;
}

static void describe_unknown(const name_list *list, span wanted, bytes *to)
{
    bytes_printf(to, " has no column '%s'", show(wanted).text);
    span meant = name_list_nearest(list, wanted);
    if (meant.data)
        bytes_printf(to, "; did you mean '%s'?", show(meant).text);
    else
        bytes_printf(to, ".");
}

bool name_list_fail(const name_list *list, span wanted, name_match match, const char *owner, failure *why)
{
    bytes text = {0};
    if (match.kind == MATCH_NONE)
        describe_unknown(list, wanted, &text);
    else if (match.kind == MATCH_SEVERAL)
        bytes_printf(&text,
                     " has several columns called '%s', so that is ambiguous; give one by number, as '#%u'.",
                     show(wanted).text, match.column + 1);
    else
        bytes_printf(&text,
                     " has a column called '%s', so that number is ambiguous; write '#%u' for that column or "
                     "'#%u' for the number, or use --no-header if the first line is data.",
                     show(wanted).text, match.column + 1, column_number(wanted));
    bytes_printf(&text, list->count == 1 ? " Its only column is" : " Its columns are");
    uint32_t listed = 0;
    for (; listed < list->count && text.size < LISTED_BYTES; listed++)
        bytes_printf(&text, "%s '%s'", listed ? "," : "", show(bytes_span(&list->names[listed])).text);
    if (listed < list->count)
        bytes_printf(&text, " and %u more", list->count - listed);
    fail(why, STATUS_USAGE, "%s%s", owner, (const char *)text.data);
    bytes_free(&text);
    return false;
}
