/* Reads the files of a zip or a tar, in the archive's order. */
#pragma once

#include "storage/byte_stream.h"

typedef enum { ARCHIVE_KIND_NONE, ARCHIVE_KIND_ZIP, ARCHIVE_KIND_TAR } archive_kind;

/* By the stream's first bytes. It waits for no more of a pipe than decoder_open() does, if that is text. */
bool archive_kind_of(byte_stream *content, archive_kind *kind, failure *why);

typedef struct {
    /* Gets each file's path, less any leading ./, and says whether its bytes are wanted. */
    bool (*begin)(void *context, const char *path, bool *is_wanted, failure *why);
    bool (*write)(void *context, span some, failure *why);
    void *context;
} archive_visitor;

/* A zip's directory is at its end, so its stream must have read_at(), and `size` bytes. */
bool archive_visit(byte_stream *content, archive_kind kind, uint64_t size, const archive_visitor *visitor,
                   failure *why);
