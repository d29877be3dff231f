#include "storage/codec/archive.h"

#include "storage/codec/libarchive.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#define ZIP_FILE_MARK "PK\3\4"
enum { BLOCK_BYTES = 64 * 1024, TAR_BLOCK_BYTES = 512, TAR_MAGIC_AT = 257 };

typedef struct {
    byte_stream *content;
    archive_kind kind;
    uint64_t size, at; /* of a zip */
    struct archive *reader;
    failure below_failure;
    uint8_t packed[BLOCK_BYTES + SLACK_BYTES], plain[BLOCK_BYTES];
} archive_source;

bool archive_kind_of(byte_stream *content, archive_kind *kind, failure *why)
{
    if (!byte_stream_look(content, 4, why))
        return false;
    span start = byte_stream_ahead(content);
    bool is_zip = start.size >= 4 &&
                  (memcmp(start.data, ZIP_FILE_MARK, 4) == 0 || memcmp(start.data, "PK\5\6", 4) == 0);
    *kind = is_zip ? ARCHIVE_KIND_ZIP : ARCHIVE_KIND_NONE;
    /* A tar starts with a name that is padded with zeros. */
    if (is_zip || !memchr(start.data, 0, size_min(start.size, TAR_MAGIC_AT)))
        return true;
    if (!byte_stream_look(content, TAR_BLOCK_BYTES, why))
        return false;
    start = byte_stream_ahead(content);
    if (start.size > TAR_MAGIC_AT + 5 && memcmp(start.data + TAR_MAGIC_AT, "ustar", 5) == 0)
        *kind = ARCHIVE_KIND_TAR;
    return true;
}

static la_ssize_t pull(struct archive *reader, void *context, const void **block)
{
    (void)reader;
    archive_source *self = context;
    if (self->kind == ARCHIVE_KIND_TAR)
        return libarchive_pull(self->content, block, &self->below_failure);
    size_t size = size_min(BLOCK_BYTES, self->size - size_min(self->at, self->size));
    ssize_t got =
        size ? self->content->read_at(self->content, self->packed, size, self->at, &self->below_failure) : 0;
    self->at += got > 0 ? (size_t)got : 0;
    *block = self->packed;
    return got;
}

static la_int64_t seek(struct archive *reader, void *context, la_int64_t offset, int whence)
{
    (void)reader;
    archive_source *self = context;
    la_int64_t place = offset + (la_int64_t)(whence == SEEK_SET   ? 0
                                             : whence == SEEK_CUR ? self->at
                                                                  : self->size);
    if (place < 0)
        return ARCHIVE_FATAL;
    self->at = (uint64_t)place;
    return place;
}

static bool fail_damaged_archive(const archive_source *self, failure *why)
{
    return libarchive_fail(self->reader, self->content->name, self->kind == ARCHIVE_KIND_ZIP ? "zip" : "tar",
                           &self->below_failure, why);
}

static bool visit_entry(archive_source *self, struct archive_entry *entry, const archive_visitor *visitor,
                        failure *why)
{
    const char *path = libarchive.archive_entry_pathname(entry);
    if (!path)
        return fail_damaged_archive(self, why);
    while (path[0] == '/' || strncmp(path, "./", 2) == 0)
        path++;
    bool is_wanted = false;
    if (libarchive.archive_entry_filetype(entry) != AE_IFDIR &&
        !visitor->begin(visitor->context, path, &is_wanted, why))
        return false;
    if (!is_wanted)
        return true;
    bool is_encrypted = libarchive.archive_entry_is_encrypted(entry);
    if (is_encrypted || libarchive.archive_entry_filetype(entry) != AE_IFREG ||
        libarchive.archive_entry_hardlink(entry))
        return fail(why, STATUS_INPUT, "%s: %s is %s; unpack the archive first",
                    show_path(self->content->name).text, show_path(path).text,
                    is_encrypted ? "encrypted" : "a link or a device");
    for (;;) {
        la_ssize_t got = libarchive.archive_read_data(self->reader, self->plain, sizeof self->plain);
        if (got <= 0)
            return got == 0 || fail_damaged_archive(self, why);
        if (!visitor->write(visitor->context, (span){self->plain, (size_t)got}, why))
            return false;
    }
}

/* libarchive accepts a tar that is cut between two files, and stops short of a codec's checksum. */
static bool check_tar_end(archive_source *self, failure *why)
{
    if (libarchive.archive_filter_bytes(self->reader, 0) <
        libarchive.archive_read_header_position(self->reader) + TAR_BLOCK_BYTES)
        return fail(why, STATUS_INPUT, "%s: the tar data is truncated", show_path(self->content->name).text);
    for (;;) {
        const uint8_t *rest;
        la_ssize_t got = libarchive_pull(self->content, (const void **)&rest, why);
        if (got <= 0)
            return got == 0;
    }
}

/* libarchive takes all that comes before the last index's files for padding, so of zips that were put end to
 * end it would read one. `first` is the file whose header it has just read, or NULL if it found none. */
static bool check_zip_start(archive_source *self, struct archive_entry *first, failure *why)
{
    enum { NAME_SIZE_AT = 26, EXTRA_SIZE_AT = 28, HEADER_BYTES = 30 };
    uint8_t header[HEADER_BYTES + SLACK_BYTES] = {0};
    if (self->content->read_at(self->content, header, HEADER_BYTES, 0, why) < 0)
        return false;
    /* A link's target is read with its header. */
    if (memcmp(header, ZIP_FILE_MARK, 4) != 0 ||
        (first && libarchive.archive_entry_filetype(first) == AE_IFLNK))
        return true;
    int header_end =
        HEADER_BYTES + (uint16_t)load_u64(header + NAME_SIZE_AT) + (uint16_t)load_u64(header + EXTRA_SIZE_AT);
    return (first && libarchive.archive_filter_bytes(self->reader, 0) == header_end) ||
           fail(why, STATUS_INPUT,
                "%s: the zip's index leaves out its first file, so it is damaged, or is several zips end to "
                "end; put those in a folder, and give that",
                show_path(self->content->name).text);
}

static bool visit_entries(archive_source *self, const archive_visitor *visitor, failure *why)
{
    if (self->kind == ARCHIVE_KIND_ZIP) {
        libarchive.archive_read_support_format_zip_seekable(self->reader);
        libarchive.archive_read_set_seek_callback(self->reader, seek);
    } else {
        libarchive.archive_read_support_format_tar(self->reader);
        /* Archives that were put end to end are all read. */
        libarchive.archive_read_set_options(self->reader, "tar:read_concatenated_archives");
    }
    if (libarchive.archive_read_open(self->reader, self, NULL, pull, NULL) != ARCHIVE_OK)
        return fail_damaged_archive(self, why);
    for (bool is_first = true;; is_first = false) {
        struct archive_entry *entry;
        int result = libarchive.archive_read_next_header(self->reader, &entry);
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN && result != ARCHIVE_EOF)
            return fail_damaged_archive(self, why);
        if (is_first && self->kind == ARCHIVE_KIND_ZIP &&
            !check_zip_start(self, result == ARCHIVE_EOF ? NULL : entry, why))
            return false;
        if (result == ARCHIVE_EOF)
            return self->kind == ARCHIVE_KIND_ZIP || check_tar_end(self, why);
        if (!visit_entry(self, entry, visitor, why))
            return false;
    }
}

bool archive_visit(byte_stream *content, archive_kind kind, uint64_t size, const archive_visitor *visitor,
                   failure *why)
{
    if (!libarchive_load(why))
        return false;
    archive_source *self = allocate(1, sizeof *self);
    self->content = content;
    self->kind = kind;
    self->size = size;
    self->reader = libarchive_reader_new();
    /* libarchive gives names in the thread's locale, and none that the locale cannot spell. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0), before = uselocale(utf8);
    bool ok = visit_entries(self, visitor, why);
    libarchive.archive_read_free(self->reader);
    uselocale(before);
    if (utf8)
        freelocale(utf8);
    free(self);
    return ok;
}
