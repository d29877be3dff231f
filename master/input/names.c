#include "master/input/names.h"

#include "common/key/unicode.h"

#include <strings.h>
#include <utf8proc.h>

enum { MOST_DIGITS = 9 };

bytes column_name_fold(span name)
{
    bytes padded = bytes_copy(unicode_trim(name)), scratch = {0};
    bytes folded = bytes_copy(
        unicode_rewrite(bytes_span(&padded), true, true, bytes_reserve(&scratch, 3 * padded.size)));
    bytes_free(&scratch);
    bytes_free(&padded);
    return folded;
}

int column_names_compare(span a, span b)
{
    bytes folded_a = column_name_fold(a), folded_b = column_name_fold(b);
    int order = span_compare(bytes_span(&folded_a), bytes_span(&folded_b));
    bytes_free(&folded_a);
    bytes_free(&folded_b);
    return order;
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
    a = unicode_trim(a);
    b = unicode_trim(b);
    if (a.size == 0 || b.size == 0)
        return a.size == b.size;
    if (is_plain_ascii(a) && is_plain_ascii(b))
        return a.size == b.size && strncasecmp((const char *)a.data, (const char *)b.data, a.size) == 0;
    return column_names_compare(a, b) == 0;
}

bool column_name_is_text(span name)
{
    return name.size == 0 || (!memchr(name.data, 0, name.size) &&
                              utf8proc_decompose(name.data, (utf8proc_ssize_t)name.size, NULL, 0, 0) >= 0);
}

void column_name_write(const dialect *format, span name, bytes *to)
{
    uint8_t *start = bytes_reserve(to, field_write_bound(name.size));
    bytes_grew(to, (size_t)(field_write(format, name, start) - start));
}

uint32_t column_number(span text)
{
    text = span_trim_spaces(text);
    if (text.size && text.data[0] == '#')
        text = span_from(text, 1);
    uint32_t number = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (i == MOST_DIGITS || text.data[i] < '0' || text.data[i] > '9')
            return 0;
        number = number * 10 + (uint32_t)(text.data[i] - '0');
    }
    return number;
}
