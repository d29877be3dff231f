#include "format/text/recode.h"

#include "format/text/scanner.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>

/* Where one character converts to several and the room ends among them, glibc repeats one for ever (JIS X
 * 0213) or writes the wrong one (TSCII). So a step is too short to fill our buffer, or glibc's inner one. */
enum { STEP_BYTES = 1024, MOST_GROWTH = 16 };

typedef struct {
    byte_stream base;
    const char *encoding;
    iconv_t converter;
    uint64_t line;
    bool after_return;
    bool is_invalid; /* iconv() may not say so twice: for CP949, glibc steps over a character that it refuses
                      */
    span unread;     /* of `converted` */
    uint8_t converted[STEP_BYTES * MOST_GROWTH];
} recode_source;

static bool open_converter(const char *encoding, iconv_t *converter, failure *why)
{
    *converter = iconv_open("UTF-8", encoding);
    return (intptr_t)*converter != -1 ||
           fail(why, STATUS_USAGE, "--encoding %s is not known; `iconv -l` lists the names",
                show(span_of(encoding)).text);
}

bool recode_check_name(const char *encoding, failure *why)
{
    iconv_t converter;
    if (!open_converter(encoding, &converter, why))
        return false;
    iconv_close(converter);
    return true;
}

static ssize_t count_lines(recode_source *self, span text)
{
    if (text.size) {
        self->line += scanner_count_lines(text) - (self->after_return && text.data[0] == '\n');
        self->after_return = text.data[text.size - 1] == '\r';
    }
    return (ssize_t)text.size;
}

/* Leaves `unread` empty only at the end. */
static bool convert_step(recode_source *self, failure *why)
{
    byte_stream *below = self->base.below;
    for (size_t least = 1; !self->is_invalid;) {
        if (!byte_stream_look(below, least, why))
            return false;
        span input = byte_stream_ahead(below);
        bool is_last = below->ended && input.size <= STEP_BYTES;
        char *from = (char *)input.data, *end = (char *)self->converted;
        size_t step = size_min(input.size, STEP_BYTES), left = step, room = sizeof self->converted;
        /* No input asks for the character that some encodings hold back. */
        if (iconv(self->converter, left ? &from : NULL, &left, &end, &room) == (size_t)-1)
            self->is_invalid = errno != EINVAL || is_last;
        byte_stream_skip(below, step - left);
        self->unread = (span){self->converted, sizeof self->converted - room};
        if (self->unread.size || step == 0)
            return true;
        least = left + 1;
    }
    return fail(why, STATUS_INPUT, "%s:%" PRIu64 ": the text is not valid %s; check --encoding",
                show_path(self->base.name).text, self->line, show(span_of(self->encoding)).text);
}

static ssize_t read_recoded(byte_stream *base, uint8_t *to, size_t size, failure *why)
{
    recode_source *self = (recode_source *)base;
    if (self->unread.size == 0 && !convert_step(self, why))
        return -1;
    size = size_min(size, self->unread.size);
    memcpy(to, self->unread.data, size);
    self->unread = span_from(self->unread, size);
    return count_lines(self, (span){to, size});
}

static void release(byte_stream *base)
{
    iconv_close(((recode_source *)base)->converter);
}

byte_stream *recode_open(byte_stream *below, const char *encoding, failure *why)
{
    iconv_t converter;
    if (!open_converter(encoding, &converter, why))
        return NULL;
    recode_source *self = allocate(1, sizeof *self);
    self->base =
        (byte_stream){.produce = read_recoded, .release = release, .below = below, .name = below->name};
    self->encoding = encoding;
    self->converter = converter;
    self->line = 1;
    return &self->base;
}
