#include "master/input/tagged.h"

typedef enum { STYLE_UNKNOWN, STYLE_TABBED, STYLE_PASTED } tagged_style;

typedef struct {
    source base;
    const input_options *options;
    size_t row_limit_bytes;
    tags_seen *seen;
    tagged_style style;
    bytes ready;
    size_t ready_start;
} tagged_source;

/* 'a', 'b', or 0 for text that starts with neither tag. */
/* Looks for the first tagged line. If it is not near, `untagged` is the size of some lines before it. */
static tagged_style find_style(head *front, const input_options *options, tags_seen *seen, size_t *untagged)
{
    const dialect lines = dialect_of_lines(options);
    row_extent row = {0};
    *untagged = 0;
    while (row.next < HEAD_SEARCH_BYTES && head_peek(front, &lines, row.next, &row)) {
        span line = head_row_text(front, &row);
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

static void write_record(span record, bytes *to)
{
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
    const uint8_t *space =
        tag == 'A' ? memrchr(words.data, ' ', words.size) : memchr(words.data, ' ', words.size);
    size_t split = space ? (size_t)(space - words.data) : tag == 'A' ? 0 : words.size;
    bytes_append(to, span_trim_spaces((span){words.data, split}));
    bytes_append(to, span_of("\t"));
    bytes_append(to, span_trim_spaces(span_from(words, split)));
}

/* Returns how much of `text` its first record took, or 0 if only more text can tell where that ends. */
static size_t rewrite_record(tagged_source *self, span text, bool more)
{
    bool is_comment = self->options->has_comment && text.data[0] == self->options->comment;
    for (size_t end = 0; end < text.size; end++) {
        span record = {text.data, end};
        if (text.data[end] == '\n' || text.data[end] == '\r') {
            write_record(record, &self->ready);
            bytes_append(&self->ready, (span){text.data + end, 1});
            return end + 1;
        }
        if (text.data[end] == ' ' && !is_comment && row_tag(span_from(text, end + 1))) {
            if (span_trim_spaces(record).size) {
                write_record(record, &self->ready);
                bytes_append(&self->ready, span_of("\n"));
            }
            return end + 1;
        }
    }
    if (more)
        return 0;
    write_record(text, &self->ready);
    return text.size;
}

static bool rewrite_some(tagged_source *self, size_t wanted, failure *why)
{
    source *below = self->base.below;
    span text = source_ahead(below);
    while (text.size && self->ready.size < wanted) {
        size_t taken = rewrite_record(self, text, !below->ended);
        if (taken == 0)
            break;
        source_skip(below, taken);
        text = span_from(text, taken);
    }
    if (self->ready.size)
        return true;
    if (text.size > self->row_limit_bytes + 2)
        self->style = STYLE_TABBED; /* passed on as it is, to be refused */
    return source_look_further(below, text.size, self->row_limit_bytes, why);
}

static bool pass_untagged(tagged_source *self, failure *why)
{
    head front = {.text = self->base.below, .row_limit_bytes = self->row_limit_bytes, .why = why};
    size_t untagged;
    self->style = find_style(&front, self->options, self->seen, &untagged);
    if (self->style == STYLE_UNKNOWN) {
        bytes_append(&self->ready, (span){source_ahead(front.text).data, untagged});
        source_skip(front.text, untagged);
    }
    head_free(&front);
    return !front.failed;
}

static ssize_t read_tagged(source *base, uint8_t *to, size_t size, failure *why)
{
    tagged_source *self = (tagged_source *)base;
    while (self->ready_start == self->ready.size) {
        self->ready_start = self->ready.size = 0;
        if (self->style == STYLE_TABBED || (base->below->ended && source_ahead(base->below).size == 0))
            return source_read(base->below, to, size, why);
        if (!(self->style == STYLE_PASTED ? rewrite_some(self, size, why) : pass_untagged(self, why)))
            return -1;
    }
    size = size_min(size, self->ready.size - self->ready_start);
    memcpy(to, self->ready.data + self->ready_start, size);
    self->ready_start += size;
    return (ssize_t)size;
}

static void release(source *base)
{
    bytes_free(&((tagged_source *)base)->ready);
}

source *tagged_open(head *front, const input_options *options, tags_seen *seen)
{
    size_t untagged;
    tagged_style style = find_style(front, options, seen, &untagged);
    if (style == STYLE_TABBED)
        return front->text;
    tagged_source *self = allocate(1, sizeof *self);
    self->base =
        (source){.produce = read_tagged, .release = release, .below = front->text, .name = front->text->name};
    self->options = options;
    self->row_limit_bytes = front->row_limit_bytes;
    self->seen = seen;
    self->style = style;
    return &self->base;
}
