#include "master/input/text/pasted_lines.h"

#include "common/key/unicode.h"

#include <stdlib.h>

enum { MOST_SPACE_BYTES = 3 };

typedef enum { STYLE_UNKNOWN, STYLE_TABBED, STYLE_PASTED } tagged_style;

typedef struct {
    byte_stream base;
    const table_request *request;
    uint64_t line; /* of the text below. A pasted line may become many, so workers cannot tell. */
    bool has_record;
    tags_seen *seen;
    tagged_style style;
    made_bytes ready;
} tagged_source;

/* Looks for the first tagged line. If it is not near, `untagged` is the size of some lines before it. */
static tagged_style find_style(preview *front, const input_options *options, tags_seen *seen,
                               size_t *untagged)
{
    const dialect lines = dialect_of_lines(options);
    row_extent row = {0};
    *untagged = 0;
    while (row.next < PREVIEW_SEARCH_BYTES && preview_peek(front, &lines, row.next, &row)) {
        span line = preview_row_text(front, &row);
        *untagged = row.next;
        if (row.form == ROW_COMMENT)
            continue;
        /* A line over the limit ends the job anyway, with a better message than the want of tags. */
        if (row_tag(line) || row.form == ROW_UNFINISHED) {
            atomic_store(&seen->has_tag, true);
            return row_tag(line) && !memchr(line.data, '\t', line.size) ? STYLE_PASTED : STYLE_TABBED;
        }
        if (!row_is_blank(&(dialect){.separator = '\t'}, line))
            atomic_store(&seen->has_text, true);
    }
    return STYLE_UNKNOWN;
}

/* Lines such as B:1,Beijing look pasted too, and would be cut in the wrong place without a word. */
static void check_first_key(tagged_source *self, span key, bool is_only_word)
{
    bool is_doubtful = is_only_word;
    for (const char *separator = ",;|\1"; *separator; separator++)
        is_doubtful |= memchr(key.data, *separator, key.size) != NULL;
    self->has_record = true;
    if (!is_doubtful || !self->request->warn || atomic_exchange(&self->seen->has_warned, true))
        return;
    char *text =
        string_printf("%s: the first tagged line has no tab, so it is split at a space, and its key is '%s'\n"
                      "  Tagged lines are A:name<TAB>key and B:key<TAB>value; to join tables, use --on.",
                      show_path(self->base.name).text, show(key).text);
    self->request->warn(self->request->warn_context, text);
    free(text);
}

/* The size of the space that `text` starts with, or 0. Web pages often have no-break or wide ones. */
ALWAYS_INLINE size_t space_size(span text)
{
    if (text.data[0] < 0xc2)
        return text.data[0] == ' ';
    size_t size = text.data[0] < 0xe0 ? 2 : MOST_SPACE_BYTES;
    return size <= text.size && unicode_trim((span){text.data, size}).size == 0 ? size : 0;
}

/* The offset of the space between the key and the other words, or of the far end if there are none. */
static size_t find_split(int tag, span words)
{
    size_t at = tag == 'A' ? words.size : 0;
    if (tag == 'A')
        while (at && !space_size(span_from(words, --at)))
            continue;
    else
        while (at < words.size && !space_size(span_from(words, at)))
            at++;
    return at;
}

static void write_record(tagged_source *self, span record)
{
    bytes *to = &self->ready.text;
    int tag = row_tag(record);
    if (!tag) {
        bytes_append(to, record);
        return;
    }
    bytes_append(to, (span){record.data, 2});
    span words = span_trim_spaces(span_from(record, 2));
    if (memchr(words.data, '\t', words.size)) {
        bytes_append(to, words);
        return;
    }
    words = unicode_trim(words);
    size_t split = find_split(tag, words);
    span first = unicode_trim((span){words.data, split}), second = unicode_trim(span_from(words, split));
    if (!self->has_record)
        check_first_key(self, tag == 'A' ? second : first, !first.size || !second.size);
    bytes_append(to, first);
    bytes_append(to, span_of("\t"));
    bytes_append(to, second);
}

/* Where the first record of `text` ends: at a line end, at the space before a tag, or with the text. */
static size_t find_record_end(const input_options *options, span text)
{
    bool is_comment = options->comment_size && text.size >= options->comment_size &&
                      memcmp(text.data, options->comment, options->comment_size) == 0;
    for (size_t end = 0; end < text.size; end++) {
        size_t space = is_comment ? 0 : space_size(span_from(text, end));
        if (space ? row_tag(span_from(text, end + space)) : is_line_end(text.data[end]))
            return end;
    }
    return text.size;
}

/* Rewrites the next record, unless only more text can tell where it ends. False then, and at a failure. */
static bool rewrite_record(tagged_source *self, preview *front)
{
    span text = byte_stream_ahead(front->text);
    size_t end = find_record_end(self->request->options, text), start = self->ready.text.size;
    span record = {text.data, end}, rest = span_from(text, end);
    size_t space = rest.size ? space_size(rest) : 0;
    bool is_at_tag = space != 0;
    bool is_open = !front->text->ended && (rest.size == 0 || span_equal(rest, span_of("\r")));
    if (is_open && end < front->row_limit_bytes + MOST_SPACE_BYTES + TAG_BYTES)
        return false;
    if (!is_at_tag || unicode_trim(record).size)
        write_record(self, record);
    if (is_open || self->ready.text.size - start > front->row_limit_bytes)
        return preview_fail_too_long(front, &(row_extent){0});
    size_t ending = rest.size >= 2 && memcmp(rest.data, "\r\n", 2) == 0 ? 2 : size_min(rest.size, 1);
    if (!is_at_tag)
        bytes_append(&self->ready.text, (span){rest.data, ending});
    else if (self->ready.text.size > start)
        bytes_append(&self->ready.text, span_of("\n"));
    preview_drop(front, end + (is_at_tag ? space : ending));
    return true;
}

static void rewrite_some(tagged_source *self, preview *front, size_t wanted)
{
    while (byte_stream_ahead(front->text).size && self->ready.text.size < wanted)
        if (!rewrite_record(self, front))
            break;
    if (!front->failed && self->ready.text.size == 0)
        front->failed = !byte_stream_look_further(front->text, byte_stream_ahead(front->text).size,
                                                  front->row_limit_bytes, front->why);
}

static void pass_untagged(tagged_source *self, preview *front)
{
    size_t untagged;
    self->style = find_style(front, self->request->options, self->seen, &untagged);
    if (self->style == STYLE_UNKNOWN) {
        bytes_append(&self->ready.text, (span){byte_stream_ahead(front->text).data, untagged});
        preview_drop(front, untagged);
    }
}

static bool make_ready(tagged_source *self, size_t wanted, failure *why)
{
    preview front = {.text = self->base.below,
                     .row_limit_bytes = self->request->row_limit_bytes,
                     .why = why,
                     .line = self->line};
    if (self->style == STYLE_PASTED)
        rewrite_some(self, &front, wanted);
    else
        pass_untagged(self, &front);
    self->line = front.line;
    preview_free(&front);
    return !front.failed;
}

static ssize_t read_tagged(byte_stream *base, uint8_t *to, size_t size, failure *why)
{
    tagged_source *self = (tagged_source *)base;
    while (!self->ready.text.size) {
        if (self->style == STYLE_TABBED || (base->below->ended && byte_stream_ahead(base->below).size == 0))
            return byte_stream_read(base->below, to, size, why);
        if (!make_ready(self, size, why))
            return -1;
    }
    return (ssize_t)made_bytes_take(&self->ready, to, size);
}

static void release(byte_stream *base)
{
    bytes_free(&((tagged_source *)base)->ready.text);
}

byte_stream *pasted_lines_open(preview *front, const table_request *request, tags_seen *seen)
{
    size_t untagged;
    tagged_style style = find_style(front, request->options, seen, &untagged);
    if (style == STYLE_TABBED)
        return front->text;
    tagged_source *self = allocate(1, sizeof *self);
    self->base = (byte_stream){
        .produce = read_tagged, .release = release, .below = front->text, .name = front->text->name};
    self->request = request;
    self->line = front->line;
    self->seen = seen;
    self->style = style;
    return &self->base;
}
