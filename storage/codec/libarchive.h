/* What the two users of libarchive share. */
#pragma once

#include "common/base/library.h"
#include "common/base/shortage.h"
#include "storage/byte_stream.h"

#include <archive.h>
#include <archive_entry.h>

/* clang-format off */
#define LIBARCHIVE_FUNCTIONS(F) \
    F(archive_read_new) F(archive_read_free) F(archive_read_open) F(archive_read_next_header) \
    F(archive_read_data) F(archive_read_set_seek_callback) F(archive_read_header_position) \
    F(archive_filter_bytes) F(archive_read_set_options) F(archive_filter_count) F(archive_error_string) \
    F(archive_read_support_filter_xz) F(archive_read_support_filter_bzip2) \
    F(archive_read_support_filter_lz4) F(archive_read_support_format_raw) \
    F(archive_read_support_format_empty) F(archive_read_support_format_tar) \
    F(archive_read_support_format_zip_seekable) F(archive_entry_pathname) F(archive_entry_filetype) \
    F(archive_entry_hardlink) F(archive_entry_is_encrypted)
/* clang-format on */
SHARED_LIBRARY(libarchive, "libarchive.so.13", LIBARCHIVE_FUNCTIONS)

static inline struct archive *libarchive_reader_new(void)
{
    struct archive *reader;
    for (unsigned tries = 0; !(reader = libarchive.archive_read_new()); tries++)
        shortage_await(tries);
    return reader;
}

/* Gives libarchive the next bytes of a stream. They last until the stream is next read. */
static inline la_ssize_t libarchive_pull(byte_stream *from, const void **block, failure *why)
{
    if (!byte_stream_look(from, 1, why))
        return -1;
    span ahead = byte_stream_ahead(from);
    byte_stream_skip(from, ahead.size);
    *block = ahead.data;
    return (la_ssize_t)ahead.size;
}

/* `below` is why the stream failed, if it was that and not libarchive. */
static inline bool libarchive_fail(struct archive *reader, const char *name, const char *kind,
                                   const failure *below, failure *why)
{
    const char *cause = libarchive.archive_error_string(reader);
    if (below->status == STATUS_OK)
        return fail(why, STATUS_INPUT, "%s: the %s data is damaged or truncated: %s", show_path(name).text,
                    kind, show(span_of(cause ? cause : "it cannot be decoded")).text);
    *why = *below;
    return false;
}
