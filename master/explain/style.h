/* How text and figures look to a person. */
#pragma once

#include "common/base/bytes.h"

typedef struct {
    size_t columns;
    bool color, unicode;
} style;

typedef enum { COLOR_BOLD = 1, COLOR_DIM = 2, COLOR_RED = 31, COLOR_GREEN = 32, COLOR_YELLOW = 33 } color;

typedef struct {
    char text[32];
} figure;

figure figure_count(uint64_t count);                  /* 1,234,567 */
figure figure_bytes(double size);                     /* 1.2 MB */
figure figure_seconds(double seconds);                /* 4 ms, 1.2 s, 3 min 20 s */
figure figure_percent(uint64_t part, uint64_t whole); /* 100% and 0% only if exactly so */

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

void style_paint(const style *look, color paint, const char *text, bytes *to);
/* A bar that is full or empty only if exactly so. */
void style_bar(const style *look, uint64_t part, uint64_t whole, size_t cells, bytes *to);

/* These count the terminal's columns, in text that has been through show(). */
size_t text_columns(const char *text);
/* Both append at most `columns` of the text, with dots in place of what is left out. */
void text_append_head(const char *text, size_t columns, bytes *to);
void text_append_tail(const char *text, size_t columns, bytes *to);
