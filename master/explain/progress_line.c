#include "master/explain/progress_line.h"

#include <math.h>

enum { BAR_CELLS = 12, BAR_FROM_COLUMNS = 80, SUBJECT_COLUMNS = 24, STEPS = 100 };

#define RATE_FROM_SECONDS 0.2 /* a younger phase has no rate worth showing */
#define LONGEST_WAIT_SECONDS 1e7

typedef struct {
    bytes *text;
    size_t columns_left;
} line;

/* What does not fit is left out, so the most useful facts come first. */
static void add_fact(line *to, const char *value, const char *suffix)
{
    size_t columns = 2 + strlen(value) + strlen(suffix);
    if (columns > to->columns_left)
        return;
    bytes_printf(to->text, "  %s%s", value, suffix);
    to->columns_left -= columns;
}

static void add_title(line *to, const progress *now, size_t subject_columns)
{
    bytes title = bytes_copy(span_of(now->phase));
    if (now->subject) {
        bytes_append(&title, span_of(" "));
        text_append_tail(show_path(now->subject).text, subject_columns, &title);
    }
    text_append_head((const char *)title.data, to->columns_left, to->text);
    to->columns_left -= size_min(text_columns((const char *)title.data), to->columns_left);
    bytes_free(&title);
}

static void add_fraction(line *to, const style *look, double fraction)
{
    unsigned done = (unsigned)(fmin(fraction, 1) * STEPS);
    if (look->columns >= BAR_FROM_COLUMNS && to->columns_left >= 2 + BAR_CELLS) {
        bytes_append(to->text, span_of("  "));
        style_bar(look, done, STEPS, BAR_CELLS, to->text);
        to->columns_left -= 2 + BAR_CELLS;
    }
    add_fact(to, figure_count(done).text, "%");
}

void progress_line(const style *look, const progress *now, double seconds, bytes *to)
{
    line out = {to, look->columns - 1};
    add_title(&out, now, size_min(look->columns / 4, SUBJECT_COLUMNS));
    if (now->fraction >= 0)
        add_fraction(&out, look, now->fraction);
    bool steady = seconds >= RATE_FROM_SECONDS;
    if (now->bytes)
        add_fact(&out, figure_bytes((double)now->bytes).text, "");
    if (now->bytes && steady)
        add_fact(&out, figure_bytes((double)now->bytes / seconds).text, "/s");
    if (steady && now->fraction > 0 && now->fraction < 1) {
        double wait = seconds * (1 - now->fraction) / now->fraction;
        if (wait < LONGEST_WAIT_SECONDS)
            add_fact(&out, figure_seconds(ceil(wait)).text, " left");
    }
    if (now->rows_out)
        add_fact(&out, figure_count(now->rows_out).text, now->rows_out == 1 ? " row out" : " rows out");
}
