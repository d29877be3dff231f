#include "common/base/failure.h"

#include "common/base/url.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

enum { SHOWN_VALUE_BYTES = 60, SHOWN_CHARACTER_BYTES = 17 };

bool fail(failure *why, exit_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why->text, sizeof why->text, format, arguments);
    va_end(arguments);
    why->status = status;
    return false;
}

bool fail_within(failure *why, const char *format, ...)
{
    failure inner = *why;
    char context[sizeof why->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    return fail(why, inner.status, "%s: %s", context, inner.text);
}

static void (*_Atomic last_step)(void);

void process_before_giving_up(void (*step)(void))
{
    last_step = step;
}

void process_give_up(const char *format, ...)
{
    static atomic_bool has_spoken;
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!atomic_exchange(&has_spoken, true))
        fprintf(stderr, "mtjoin: %s\n", text);
    if (last_step)
        last_step();
    _Exit(STATUS_SYSTEM);
}

/* Takes one character off `text`, and writes its printable form with a NUL. Returns that form's length. */
static size_t show_character(span *text, char to[SHOWN_CHARACTER_BYTES])
{
    utf8proc_int32_t point;
    utf8proc_ssize_t size = utf8proc_iterate(text->data, (utf8proc_ssize_t)size_min(text->size, 4), &point);
    utf8proc_category_t kind = size > 0 ? utf8proc_category(point) : UTF8PROC_CATEGORY_CC;
    bool invisible = kind == UTF8PROC_CATEGORY_CC || kind == UTF8PROC_CATEGORY_CF ||
                     kind == UTF8PROC_CATEGORY_ZL || kind == UTF8PROC_CATEGORY_ZP ||
                     (kind == UTF8PROC_CATEGORY_ZS && point != ' ');
    int first = text->data[0], length;
    if (!invisible)
        length = snprintf(to, SHOWN_CHARACTER_BYTES, "%.*s", (int)size, (const char *)text->data);
    else if (first == '\n' || first == '\r' || first == '\t')
        length = snprintf(to, SHOWN_CHARACTER_BYTES, "\\%c", first == '\n' ? 'n' : first == '\r' ? 'r' : 't');
    else if (size > 1)
        length = snprintf(to, SHOWN_CHARACTER_BYTES, "\\u%04x", (unsigned)point);
    else
        length = snprintf(to, SHOWN_CHARACTER_BYTES, "\\x%02x", (unsigned)first);
    *text = span_from(*text, size > 0 ? (size_t)size : 1);
    return (size_t)length;
}

static shown show_up_to(span text, size_t limit_bytes)
{
    int saved = errno; /* callers pass the result beside %m */
    shown result = {{0}};
    size_t used = 0;
    while (text.size && used < limit_bytes)
        used += show_character(&text, result.text + used);
    if (text.size)
        memcpy(result.text + used, "...", 4);
    errno = saved;
    return result;
}

shown show(span text)
{
    return show_up_to(text, SHOWN_VALUE_BYTES);
}

shown show_path(const char *path)
{
    char *without_secrets = url_is_web(path) ? url_public_name(path) : NULL;
    shown name = show_up_to(span_of(without_secrets ? without_secrets : path),
                            sizeof(shown) - 2 * (size_t)SHOWN_CHARACTER_BYTES);
    free(without_secrets);
    return name;
}

void show_append(bytes *to, span text)
{
    bytes_reserve(to, 0);
    while (text.size)
        bytes_grew(to, show_character(&text, (char *)bytes_reserve(to, SHOWN_CHARACTER_BYTES)));
}
