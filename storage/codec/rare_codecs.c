#include "storage/codec/rare_codecs.h"

#include "storage/codec/libarchive.h"

static const struct {
    const char *name;
    size_t working_bytes; /* at most, less xz's dictionary */
} codecs[] = {[RARE_XZ] = {"xz", 0}, [RARE_BZIP2] = {"bzip2", 4 * MIB}, [RARE_LZ4] = {"lz4", 8 * MIB}};

typedef struct {
    byte_stream base;
    rare_codec kind;
    struct archive *reader;
    bool is_open, is_empty;
    failure below_failure;
    window_claim window;
    size_t dictionary_bytes, produced_bytes;
} rare_source;

static size_t skip_varint(span text, size_t at)
{
    while (at < text.size && text.data[at] & 0x80)
        at++;
    return at + 1;
}

/* The dictionary of the first block of an xz stream, by section 3.1 of the .xz format: libarchive neither
 * tells nor bounds it. 0 if it is not there. */
static size_t xz_dictionary_bytes(span stream)
{
    enum { BLOCK_AT = 12, HAS_PACKED_SIZE = 0x40, HAS_PLAIN_SIZE = 0x80, LZMA2 = 0x21, MOST_SCALE = 40 };
    if (stream.size < BLOCK_AT + 2 || stream.data[BLOCK_AT] == 0)
        return 0;
    uint8_t flags = stream.data[BLOCK_AT + 1];
    size_t at = BLOCK_AT + 2;
    at = flags & HAS_PACKED_SIZE ? skip_varint(stream, at) : at;
    at = flags & HAS_PLAIN_SIZE ? skip_varint(stream, at) : at;
    for (int filter = 0; filter <= (flags & 3) && at + 2 < stream.size; filter++) {
        uint8_t scale = stream.data[at + 2];
        if (stream.data[at] == LZMA2 && scale <= MOST_SCALE)
            return (size_t)(2 | (scale & 1)) << (scale / 2 + 11);
        at += 2U + stream.data[at + 1];
    }
    return 0;
}

static void note_dictionaries(rare_source *self, span block)
{
    static const char magic[] = "\3757zXZ";
    for (const uint8_t *found; (found = memmem(block.data, block.size, magic, sizeof magic));) {
        block = span_from(block, (size_t)(found - block.data));
        self->dictionary_bytes = size_max(self->dictionary_bytes, xz_dictionary_bytes(block));
        block = span_from(block, sizeof magic);
    }
}

static la_ssize_t pull(struct archive *reader, void *context, const void **block)
{
    (void)reader;
    rare_source *self = context;
    la_ssize_t size = libarchive_pull(self->base.below, block, &self->below_failure);
    if (size > 0 && self->kind == RARE_XZ)
        note_dictionaries(self, (span){*block, (size_t)size});
    return size;
}

static bool start(rare_source *self)
{
    enum { XZ_HEADERS_BYTES = 64 };
    if (self->kind == RARE_XZ)
        libarchive.archive_read_support_filter_xz(self->reader);
    else if (self->kind == RARE_BZIP2)
        libarchive.archive_read_support_filter_bzip2(self->reader);
    else
        libarchive.archive_read_support_filter_lz4(self->reader);
    libarchive.archive_read_support_format_raw(self->reader);
    libarchive.archive_read_support_format_empty(self->reader);
    self->is_open = true;
    struct archive_entry *entry;
    if (!byte_stream_look(self->base.below, XZ_HEADERS_BYTES, &self->below_failure) ||
        libarchive.archive_read_open(self->reader, self, NULL, pull, NULL) != ARCHIVE_OK)
        return false;
    int result = libarchive.archive_read_next_header(self->reader, &entry);
    self->is_empty = result == ARCHIVE_EOF;
    /* Bytes that the filter does not know would pass through it as they are. */
    return (result == ARCHIVE_OK || self->is_empty) && libarchive.archive_filter_count(self->reader) > 1;
}

/* libarchive takes a damaged header of a later stream for the end. */
static bool check_end(rare_source *self, failure *why)
{
    byte_stream *below = self->base.below;
    if (!byte_stream_look(below, 1, why))
        return false;
    return ((uint64_t)libarchive.archive_filter_bytes(self->reader, -1) == below->offset &&
            !byte_stream_ahead(below).size) ||
           decompress_fail_damaged(&self->base, codecs[self->kind].name, "other bytes follow its end", why);
}

static ssize_t read_rare(byte_stream *base, uint8_t *to, size_t size, failure *why)
{
    rare_source *self = (rare_source *)base;
    const char *name = codecs[self->kind].name;
    /* A dictionary takes memory only as it fills. */
    size_t held = codecs[self->kind].working_bytes + size_min(self->dictionary_bytes, self->produced_bytes);
    if (!window_claim_grow(&self->window, base, name, held, why))
        return -1;
    la_ssize_t got = -1;
    if (self->is_open || start(self))
        got = self->is_empty ? 0 : libarchive.archive_read_data(self->reader, to, size_min(size, 256 * KIB));
    if (got < 0) {
        libarchive_fail(self->reader, base->name, name, &self->below_failure, why);
        return -1;
    }
    self->produced_bytes += (size_t)got;
    return got || check_end(self, why) ? got : -1;
}

static void release(byte_stream *base)
{
    rare_source *self = (rare_source *)base;
    libarchive.archive_read_free(self->reader);
    window_claim_end(&self->window);
}

byte_stream *rare_codec_open(byte_stream *below, rare_codec kind, const window_budget *windows, failure *why)
{
    if (!libarchive_load(why))
        return NULL;
    rare_source *self = allocate(1, sizeof *self);
    self->base = (byte_stream){.produce = read_rare, .release = release, .below = below, .name = below->name};
    self->kind = kind;
    self->window.budget = *windows;
    self->reader = libarchive_reader_new();
    return &self->base;
}
