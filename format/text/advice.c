#include "format/text/advice.h"

#include <stdio.h>

line_ending row_ending(span text, const row_extent *row)
{
    if (row->next == row->end)
        return ENDING_NONE;
    return row->next - row->end == 2 ? ENDING_CRLF : text.data[row->end] == '\r' ? ENDING_CR : ENDING_LF;
}

static row_extent read_as(const row_setting *setting, quoting_rule quoting, uint8_t escape, span text,
                          const row_extent *row)
{
    dialect other = *setting->format;
    other.quoting = quoting;
    other.escape = escape;
    return row_scan(&other, text, row->start, false, NULL, 0);
}

static bool fits(const row_setting *setting, row_extent row)
{
    return row.form <= ROW_IRREGULAR && row.fields <= setting->width.most_fields &&
           (row.fields >= setting->width.columns || setting->width.pad);
}

static bool holds(span text, const row_extent *row, const void *mark, size_t size)
{
    return memmem(text.data + row->start, row->end - row->start, mark, size);
}

static bool ends_in_backslash(span text, size_t end)
{
    return end && text.data[end - 1] == '\\';
}

/* Where the line before a row ends. */
static size_t previous_end(span text, size_t start)
{
    start -= start && text.data[start - 1] == '\n';
    return start - (start && text.data[start - 1] == '\r');
}

/* The rest of such a row may be in another chunk, so a last backslash has to be evidence enough. */
static bool has_escaped_break(const row_setting *setting, span text, const row_extent *row)
{
    return row->form <= ROW_LITERAL && row->fields < setting->width.columns &&
           ((ends_in_backslash(text, row->end) && !setting->is_last) ||
            ends_in_backslash(text, previous_end(text, row->start)));
}

bool advice_needs_backslash(const row_setting *setting, span text, const row_extent *row)
{
    const dialect *format = setting->format;
    return format->doubts_escape && format->quoting != QUOTING_NONE &&
           holds(text, row, (uint8_t[]){'\\', format->quote}, 2) &&
           fits(setting, read_as(setting, QUOTING_RFC, '\\', text, row));
}

static bool needs_bare_backslash(const row_setting *setting, span text, const row_extent *row)
{
    const dialect *format = setting->format;
    if (!format->doubts_escape && !(format->escape == '\\' && format->quoting == QUOTING_RFC))
        return false;
    return has_escaped_break(setting, text, row) ||
           (holds(text, row, (uint8_t[]){'\\', format->separator}, 2) &&
            fits(setting, read_as(setting, QUOTING_NONE, '\\', text, row)));
}

static bool needs_rfc_quotes(const row_setting *setting, span text, const row_extent *row)
{
    if (setting->format->quoting != QUOTING_INSIDE || !holds(text, row, &setting->format->quote, 1))
        return false;
    row_extent quoted = read_as(setting, QUOTING_RFC, 0, text, row);
    return fits(setting, quoted) ||
           (quoted.form == ROW_OPEN_QUOTE && !setting->is_last && quoted.fields <= setting->width.columns);
}

/* A row with another line end than its file's, or after one, is more likely a part of a row. */
static bool can_be_padded(const row_setting *setting, span text, const row_extent *row)
{
    row_extent before = {.end = (uint32_t)previous_end(text, row->start), .next = row->start};
    return row->form <= ROW_LITERAL && row->fields > 1 && row->fields < setting->width.columns &&
           !ends_in_backslash(text, row->end) && setting->usual_ending != ENDING_NONE &&
           row_ending(text, row) == setting->usual_ending &&
           (!row->start || row_ending(text, &before) == setting->usual_ending);
}

static void add(const row_setting *setting, const char *condition, const char *options, failure *why)
{
    size_t used = strlen(why->text);
    snprintf(why->text + used, sizeof why->text - used, "; if %s, use --for %u %s", condition, setting->place,
             options);
}

void advice_add(const row_setting *setting, span text, const row_extent *row, failure *why)
{
    bool has_tabs = separator_is_control(setting->format->separator);
    if (advice_needs_backslash(setting, text, row))
        add(setting, "a backslash escapes quotes", has_tabs ? "--escape '\\' --quote '\"'" : "--escape '\\'",
            why);
    else if (needs_bare_backslash(setting, text, row))
        add(setting, "a backslash escapes separators and line breaks",
            has_tabs && setting->format->quoting != QUOTING_RFC ? "--escape '\\'"
                                                                : "--escape '\\' --quote none",
            why);
    else if (needs_rfc_quotes(setting, text, row))
        add(setting, "quotes hold separators or line breaks", "--quote '\"'", why);
    else if (row->form > ROW_UNFINISHED && fits(setting, read_as(setting, QUOTING_NONE, 0, text, row)))
        add(setting, "quotes are data", "--quote none", why);
    else if (can_be_padded(setting, text, row))
        add(setting, "the row lacks only its last fields", "--pad", why);
    if (setting->is_last && row->form < ROW_QUOTED_LINE_BREAK) {
        size_t used = strlen(why->text);
        snprintf(why->text + used, sizeof why->text - used,
                 "; it is the last row, perhaps a footer, which --rejects FILE leaves out");
    }
}
