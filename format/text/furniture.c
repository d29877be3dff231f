#include "format/text/furniture.h"

#include <xxhash.h>

static span name_of(const dialect *format, const uint8_t *text, uint32_t start, const uint32_t *ends,
                    size_t field)
{
    span name = span_trim_spaces(row_field(text, start, ends, field));
    bool is_quoted = format->quoting != QUOTING_NONE && name.size >= 2 && name.data[0] == format->quote &&
                     name.data[name.size - 1] == format->quote;
    return is_quoted ? (span){name.data + 1, name.size - 2} : name;
}

header_mark furniture_mark_header(const dialect *format, const uint8_t *text, uint32_t start,
                                  const uint32_t *ends, uint32_t fields)
{
    span first = name_of(format, text, start, ends, 0);
    header_mark header = {.name_size = (uint32_t)first.size, .fields = fields};
    memcpy(&header.name_start, first.data, size_min(first.size, MARKED_NAME_BYTES));
    for (size_t field = 0; field < fields; field++) {
        span name = name_of(format, text, start, ends, field);
        header.hash = XXH3_64bits_withSeed(name.data, name.size, header.hash + field);
    }
    return header;
}

bool furniture_is_header(const header_mark *header, const dialect *format, const uint8_t *text,
                         uint32_t start, const uint32_t *ends, uint32_t fields)
{
    if (fields != header->fields || fields < 2) /* a list may hold its own name */
        return false;
    span first = name_of(format, text, start, ends, 0);
    return first.size == header->name_size &&
           memcmp(first.data, &header->name_start, size_min(first.size, MARKED_NAME_BYTES)) == 0 &&
           furniture_mark_header(format, text, start, ends, fields).hash == header->hash;
}

bool furniture_is_rule(const dialect *format, span line, span header, uint32_t fields)
{
    size_t dashes = 0, letters = 0;
    for (size_t i = 0; i < line.size; i++) {
        uint8_t byte = line.data[i];
        if (byte != '-' && byte != '+' && byte != ' ' && byte != format->separator)
            return false;
        dashes += byte == '-';
    }
    for (size_t i = 0; i < header.size; i++) {
        uint8_t byte = header.data[i];
        letters += byte != ' ' && byte != format->separator && (byte & 0xc0) != 0x80;
    }
    return dashes >= size_max(2, size_min(letters, 3 * (size_t)fields));
}

bool furniture_is_count(span line)
{
    static const char *const endings[] = {" rows)", " row)", " rows affected)", " row affected)",
                                          " row(s) affected)"};
    line = span_trim_spaces(line);
    size_t at = 1;
    while (at < line.size && line.data[at] >= '0' && line.data[at] <= '9')
        at++;
    for (size_t i = 0; at > 1 && line.data[0] == '(' && i < COUNT_OF(endings); i++)
        if (span_equal(span_from(line, at), span_of(endings[i])))
            return true;
    return false;
}

bool furniture_is_blank(const dialect *format, span text)
{
    text = furniture_less_end_mark(text);
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] != ' ' && text.data[i] != format->separator && !is_line_end(text.data[i]))
            return false;
    return true;
}
