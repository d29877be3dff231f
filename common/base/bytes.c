#include "common/base/bytes.h"

#include "common/base/failure.h"
#include "common/base/shortage.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

const uint8_t no_bytes[SLACK_BYTES];

int span_compare(span a, span b)
{
    size_t shared = size_min(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

int span_order(const void *a, const void *b)
{
    return span_compare(*(const span *)a, *(const span *)b);
}

span span_trim_spaces(span text)
{
    while (text.size && text.data[0] == ' ')
        text = span_from(text, 1);
    while (text.size && text.data[text.size - 1] == ' ')
        text.size--;
    return text;
}

size_t utf8_mark_size(span start)
{
    span mark = span_of(UTF8_MARK);
    return span_equal((span){start.data, size_min(start.size, mark.size)}, mark) ? mark.size : 0;
}

uint8_t *bytes_reserve(bytes *text, size_t extra)
{
    if (!text->data || text->capacity - text->size < extra) {
        text->capacity = size_max(text->size + extra, text->capacity + text->capacity / 2);
        text->data = reallocate(text->data, text->capacity + SLACK_BYTES, 1);
        text->data[text->size] = 0;
    }
    return text->data + text->size;
}

void bytes_grew(bytes *text, size_t written)
{
    text->size += written;
    text->data[text->size] = 0;
}

void bytes_append(bytes *text, span more)
{
    uint8_t *end = bytes_reserve(text, more.size);
    if (more.size)
        memcpy(end, more.data, more.size);
    bytes_grew(text, more.size);
}

static char *format_list(const char *format, va_list arguments)
{
    char *text;
    for (unsigned tries = 0;; shortage_await(tries++)) {
        va_list copy;
        va_copy(copy, arguments);
        int size = vasprintf(&text, format, copy);
        va_end(copy);
        if (size >= 0)
            return text;
    }
}

void bytes_printf(bytes *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *more = format_list(format, arguments);
    va_end(arguments);
    bytes_append(text, span_of(more));
    free(more);
}

char *string_printf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

bytes bytes_copy(span text)
{
    bytes copy = {0};
    bytes_append(&copy, text);
    return copy;
}

void bytes_free(bytes *text)
{
    free(text->data);
    *text = (bytes){0};
}

void bytes_list_free(bytes *list, size_t count)
{
    for (size_t i = 0; list && i < count; i++)
        bytes_free(&list[i]);
    free(list);
}

void out_of_memory(void)
{
    process_give_up(OUT_OF_MEMORY_TEXT);
}

void *allocate(size_t count, size_t item_bytes)
{
    void *items;
    for (unsigned tries = 0; !(items = calloc(size_max(count, 1), item_bytes)); tries++)
        shortage_await(tries);
    return items;
}

void *reallocate(void *items, size_t count, size_t item_bytes)
{
    void *moved;
    for (unsigned tries = 0; !(moved = reallocarray(items, size_max(count, 1), item_bytes)); tries++)
        shortage_await(tries);
    return moved;
}

void *array_with_room(void *items, size_t count, size_t item_bytes)
{
    /* The capacity is the next power of two, so it need not be stored. */
    if ((count & (count - 1)) == 0)
        items = reallocate(items, count * 2, item_bytes);
    memset((char *)items + count * item_bytes, 0, item_bytes);
    return items;
}
