#include "master/explain/near_escape.h"

#include <stdlib.h>

static void add_keys(const sample *from, bool only_escaped, span **keys, size_t *count)
{
    size_t cursor = 0;
    for (span key; sample_next(from, &cursor, &key);)
        if (key.size && key.size < SAMPLE_KEY_BYTES && (!only_escaped || memchr(key.data, '\\', key.size)))
            APPEND(*keys, *count) = key;
}

/* Only between tabs would --escape change a field that has no quotes. */
static bool may_be_escaped(const table_format *table)
{
    return table->kind == FORMAT_TEXT && table->dialect.doubts_escape &&
           separator_is_control(table->dialect.separator);
}

near_escape near_escape_find(const job *plan, size_t join, const join_tally *counts, side from)
{
    near_escape found = {.table = from == SIDE_RIGHT ? join + 1 : 0};
    span *ours = NULL, *theirs = NULL;
    size_t our_count = 0, their_count = 0;
    add_keys(&counts->unmatched_keys[from], true, &ours, &our_count);
    if (!our_count)
        return found;
    while (from == SIDE_LEFT && found.table < join && !may_be_escaped(&plan->tables[found.table].format))
        found.table++;
    if (may_be_escaped(&plan->tables[found.table].format)) {
        add_keys(&counts->unmatched_keys[side_other(from)], false, &theirs, &their_count);
        add_keys(&counts->matched_keys, false, &theirs, &their_count);
    }
    if (their_count) {
        qsort(ours, our_count, sizeof *ours, span_order);
        qsort(theirs, their_count, sizeof *theirs, span_order);
    }
    const dialect escaping = {plan->tables[found.table].format.dialect.separator, '"', QUOTING_NONE,
                              .escape = '\\'};
    for (size_t i = 0; their_count && i < our_count && !found.escaped.data; i++) {
        uint8_t scratch[SAMPLE_KEY_BYTES + SLACK_BYTES];
        span plain = field_unescape(&escaping, ours[i], scratch);
        const span *partner = bsearch(&plain, theirs, their_count, sizeof *theirs, span_order);
        if (partner && plain.size < ours[i].size)
            found = (near_escape){found.table, ours[i], *partner};
    }
    free(ours);
    free(theirs);
    return found;
}
