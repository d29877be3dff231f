#include "master/explain/names.h"

#include <stdio.h>

enum { MAX_EXAMPLES = 5 };

#define MORE_KEYS ", ..."

shown names_side(const explainer *labels, size_t join, side which)
{
    /* Either tag may be in any file. */
    if (labels->plan->tables && labels->plan->tables[0].format.kind == FORMAT_TAGGED)
        return show_path(which == SIDE_LEFT ? "table A" : "table B");
    if (which == SIDE_RIGHT || join == 0)
        return show_path(labels->table_names[join + (which == SIDE_RIGHT)]);
    shown name;
    snprintf(name.text, sizeof name.text, "join %zu's result", join);
    return name;
}

shown names_key(const explainer *labels, size_t join, span key)
{
    return key_show(&labels->plan->keys, labels->plan->joins[join].key_parts, key);
}

bool names_next_key(const sample *keys, const span *after, span *least)
{
    bool found = false;
    size_t cursor = 0;
    for (span key; sample_next(keys, &cursor, &key);) {
        if ((after && span_compare(key, *after) <= 0) || (found && span_compare(key, *least) >= 0))
            continue;
        *least = key;
        found = true;
    }
    return found;
}

void names_sample(const explainer *labels, size_t join, const sample *keys, size_t columns, bytes *to)
{
    size_t count = 0, used = strlen(MORE_KEYS);
    bytes_reserve(to, 0);
    for (span key, last; names_next_key(keys, count ? &last : NULL, &key); last = key, count++) {
        shown text = names_key(labels, join, key);
        size_t marks = strlen(count ? ", ''" : "''"),
               room = columns > used + marks ? columns - used - marks : 0;
        if (count == MAX_EXAMPLES || (count && text_columns(text.text) > room)) {
            bytes_append(to, span_of(MORE_KEYS));
            return;
        }
        bytes_append(to, span_of(count ? ", '" : "'"));
        text_append_head(text.text, room, to);
        bytes_append(to, span_of("'"));
        used += marks + text_columns(text.text);
    }
}
