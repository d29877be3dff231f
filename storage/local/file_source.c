#include "storage/local/file_source.h"

#include "storage/local/file_stream.h"

static byte_stream *open_file(const listed_file *file, int stop_bell, failure *why)
{
    (void)stop_bell;
    return file_stream_open(file, why);
}

/* A file that has lost its name, as a here-document has, is open to this process alone. */
static bool describe(const listed_file *file, stored_file *description)
{
    byte_stream *stored = file_stream_open(file, &(failure){0});
    struct stat status;
    bool has_name = stored && fstat(file_stream_descriptor(stored), &status) == 0 && status.st_nlink > 0;
    char *path = has_name ? realpath(file->path, NULL) : NULL;
    if (path) {
        description->path = bytes_copy(span_of(path));
        description->size = file->size;
        description->modified_ns = file->modified_ns;
        description->fingerprint = file_fingerprint(file_stream_descriptor(stored), file->size);
    }
    free(path);
    byte_stream_free(stored);
    return description->path.size > 0;
}

const source_calls local_file_calls = {.open = open_file, .describe = describe};
