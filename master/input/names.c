#include "master/input/names.h"

#include <stdlib.h>
#include <strings.h>
#include <utf8proc.h>

bytes column_name_fold(span name)
{
    name = span_trim_spaces(name);
    uint8_t *folded = NULL;
    utf8proc_ssize_t size = utf8proc_map(name.data, (utf8proc_ssize_t)name.size, &folded, UTF8PROC_CASEFOLD);
    bytes copy = bytes_copy(size < 0 ? name : (span){folded, (size_t)size});
    free(folded);
    return copy;
}

static bool is_plain_ascii(span text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == 0 || text.data[i] >= 0x80)
            return false;
    return true;
}

bool column_names_alike(span a, span b)
{
    a = span_trim_spaces(a);
    b = span_trim_spaces(b);
    if (a.size == 0 || b.size == 0)
        return a.size == b.size;
    if (is_plain_ascii(a) && is_plain_ascii(b))
        return a.size == b.size && strncasecmp((const char *)a.data, (const char *)b.data, a.size) == 0;
    bytes folded_a = column_name_fold(a), folded_b = column_name_fold(b);
    bool alike = span_equal(bytes_span(&folded_a), bytes_span(&folded_b));
    bytes_free(&folded_a);
    bytes_free(&folded_b);
    return alike;
}

bool column_name_is_text(span name)
{
    return name.size == 0 || (!memchr(name.data, 0, name.size) &&
                              utf8proc_decompose(name.data, (utf8proc_ssize_t)name.size, NULL, 0, 0) >= 0);
}
