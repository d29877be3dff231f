#include "format/value/cpp_calls.h"

#include <charconv>
#include <simdjson.h>

uint8_t *float_write(double value, bool is_single, bool with_exponent, uint8_t *to)
{
    char *start = reinterpret_cast<char *>(to), *end = start + FLOAT_TEXT_BYTES;
    const auto form = with_exponent ? std::chars_format::scientific : std::chars_format::fixed;
    const auto written = is_single ? std::to_chars(start, end, static_cast<float>(value), form)
                                   : std::to_chars(start, end, value, form);
    return to + (written.ptr - start);
}

bool float_read(const uint8_t *text, size_t size, double *value)
{
    const char *start = reinterpret_cast<const char *>(text);
    const auto read = std::from_chars(start, start + size, *value);
    return read.ec == std::errc() && read.ptr == start + size;
}

bool utf8_is_valid(const uint8_t *text, size_t size)
{
    return simdjson::validate_utf8(reinterpret_cast<const char *>(text), size);
}
