#include "master/explain/style.h"

#include <inttypes.h>
#include <stdio.h>
#include <utf8proc.h>

figure figure_count(uint64_t count)
{
    figure digits, grouped = {{0}};
    int size = snprintf(digits.text, sizeof digits.text, "%" PRIu64, count);
    for (int i = 0, used = 0; i < size; i++) {
        if (i && (size - i) % 3 == 0)
            grouped.text[used++] = ',';
        grouped.text[used++] = digits.text[i];
    }
    return grouped;
}

figure figure_bytes(double size)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB"};
    size_t unit = 0;
    for (; size >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        size /= 1000;
    figure result;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit && size < 9.95, size, units[unit]);
    return result;
}

figure figure_seconds(double seconds)
{
    figure result;
    uint64_t whole = (uint64_t)(seconds + 0.5), minutes = whole / 60;
    if (seconds < 0.9995)
        snprintf(result.text, sizeof result.text, "%.0f ms", seconds < 0.001 ? 1 : seconds * 1000);
    else if (!minutes)
        snprintf(result.text, sizeof result.text, "%.2g s", seconds);
    else if (minutes < 60)
        snprintf(result.text, sizeof result.text, "%" PRIu64 " min %" PRIu64 " s", minutes, whole % 60);
    else
        snprintf(result.text, sizeof result.text, "%" PRIu64 " h %" PRIu64 " min", minutes / 60,
                 minutes % 60);
    return result;
}

/* The nearest of `steps`, but the first and last only for none and all. */
static size_t share(uint64_t part, uint64_t whole, size_t steps)
{
    if (!part || part >= whole)
        return part ? steps : 0;
    return size_clamp((size_t)((double)part / (double)whole * (double)steps + 0.5), 1, steps - 1);
}

/* The sign for a share that is nearer to none or all than its figure can show. */
static const char *bound_sign(uint64_t part, uint64_t whole, size_t steps)
{
    if (!part || part >= whole)
        return "";
    double scaled = (double)part * (double)steps;
    if (scaled < (double)whole)
        return "<";
    return scaled > (double)(steps - 1) * (double)whole ? ">" : "";
}

figure figure_percent(uint64_t part, uint64_t whole)
{
    enum { STEPS = 1000 };
    size_t tenths = share(part, whole, STEPS);
    int decimals = tenths % STEPS != 0;
    figure result;
    snprintf(result.text, sizeof result.text, "%s%.*f%%", bound_sign(part, whole, STEPS), decimals,
             (double)tenths / 10);
    return result;
}

void style_paint(const style *look, color paint, const char *text, bytes *to)
{
    if (look->color && *text)
        bytes_printf(to, "\033[%dm%s\033[0m", (int)paint, text);
    else
        bytes_append(to, span_of(text));
}

static void paint_cells(const style *look, color paint, const char *cell, size_t count, bytes *to)
{
    bytes cells = bytes_copy(span_of(""));
    for (size_t i = 0; i < count; i++)
        bytes_append(&cells, span_of(cell));
    style_paint(look, paint, (const char *)cells.data, to);
    bytes_free(&cells);
}

void style_bar(const style *look, uint64_t part, uint64_t whole, size_t cells, bytes *to)
{
    size_t full = share(part, whole, cells);
    paint_cells(look, COLOR_GREEN, look->unicode ? "█" : "#", full, to);
    paint_cells(look, COLOR_DIM, look->unicode ? "░" : "-", cells - full, to);
}

/* Steps over one character, and returns its columns. */
static size_t pass_character(const char **text)
{
    utf8proc_int32_t point;
    utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)*text, -1, &point);
    *text += size > 0 ? size : 1;
    return size > 0 ? (size_t)utf8proc_charwidth(point) : 1;
}

size_t text_columns(const char *text)
{
    size_t columns = 0;
    while (*text)
        columns += pass_character(&text);
    return columns;
}

static span dots_within(size_t columns)
{
    return (span){(const uint8_t *)"...", size_min(columns, 3)};
}

void text_append_head(const char *text, size_t columns, bytes *to)
{
    span dots = dots_within(text_columns(text) > columns ? columns : 0);
    const char *end = text, *next = text;
    for (size_t used = dots.size; *next; end = next) {
        used += pass_character(&next);
        if (used > columns)
            break;
    }
    bytes_append(to, (span){(const uint8_t *)text, (size_t)(end - text)});
    bytes_append(to, dots);
}

void text_append_tail(const char *text, size_t columns, bytes *to)
{
    size_t left = text_columns(text);
    if (left > columns) {
        span dots = dots_within(columns);
        bytes_append(to, dots);
        while (left + dots.size > columns)
            left -= pass_character(&text);
    }
    bytes_append(to, span_of(text));
}
