#include "master/input/recode.h"

#include "common/scanner.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>

typedef struct {
    source base;
    const char *encoding;
    iconv_t converter;
    uint64_t line;
    bool after_return;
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

static ssize_t read_recoded(source *base, uint8_t *to, size_t size, failure *why)
{
    recode_source *self = (recode_source *)base;
    for (size_t least = 1; source_look(base->below, least, why);) {
        span input = source_ahead(base->below);
        char *from = (char *)input.data, *end = (char *)to;
        size_t left = input.size, room = size;
        /* No input asks for the character that some encodings hold back. */
        size_t result = iconv(self->converter, left ? &from : NULL, &left, &end, &room);
        source_skip(base->below, input.size - left);
        if (room < size || input.size == 0)
            return count_lines(self, (span){to, size - room});
        if (result == (size_t)-1 && (errno != EINVAL || base->below->ended)) {
            fail(why, STATUS_INPUT, "%s:%" PRIu64 ": the text is not valid %s; check --encoding",
                 show_path(base->name).text, self->line, show(span_of(self->encoding)).text);
            break;
        }
        least = left + 1;
    }
    return -1;
}

static void release(source *base)
{
    iconv_close(((recode_source *)base)->converter);
}

source *recode_open(source *below, const char *encoding, failure *why)
{
    iconv_t converter;
    if (!open_converter(encoding, &converter, why))
        return NULL;
    recode_source *self = allocate(1, sizeof *self);
    self->base = (source){.produce = read_recoded, .release = release, .below = below, .name = below->name};
    self->encoding = encoding;
    self->converter = converter;
    self->line = 1;
    return &self->base;
}
