#include "master/input/names.h"

#include <stdlib.h>
#include <strings.h>
#include <utf8proc.h>

static bool is_plain_ascii(span text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == 0 || text.data[i] >= 0x80)
            return false;
    return true;
}

/* Negative for text that is not UTF-8. */
static utf8proc_ssize_t fold(span text, uint8_t **folded)
{
    return utf8proc_map(text.data, (utf8proc_ssize_t)text.size, folded, UTF8PROC_CASEFOLD);
}

bool column_names_alike(span a, span b)
{
    a = span_trim_spaces(a);
    b = span_trim_spaces(b);
    if (a.size == 0 || b.size == 0)
        return a.size == b.size;
    if (!is_plain_ascii(a) || !is_plain_ascii(b)) {
        uint8_t *folded_a = NULL, *folded_b = NULL;
        utf8proc_ssize_t size_a = fold(a, &folded_a), size_b = fold(b, &folded_b);
        bool is_unicode = size_a >= 0 && size_b >= 0;
        bool alike =
            is_unicode && span_equal((span){folded_a, (size_t)size_a}, (span){folded_b, (size_t)size_b});
        free(folded_a);
        free(folded_b);
        return is_unicode ? alike : span_equal(a, b);
    }
    return a.size == b.size && strncasecmp((const char *)a.data, (const char *)b.data, a.size) == 0;
}
