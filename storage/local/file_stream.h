/* The bytes of a file or a pipe, as they are stored. */
#pragma once

#include "storage/input_source.h"
#include "storage/local/file.h"

/* Fails, on opening and again at the end, if the file is not as it was listed. */
byte_stream *file_stream_open(const listed_file *file, failure *why);
int file_stream_descriptor(const byte_stream *file);

/* What outlasts each reading of a pipe. Zeroed but for `spool.folder`, it has not been opened. */
typedef struct {
    bool keep;      /* what is read now will be read again */
    bool impatient; /* a read that would have to wait fails instead */
    bool is_open, ended;
    int fd;
    uint64_t size;   /* read so far */
    bytes start;     /* what was kept: this, */
    temp_file spool; /* then this */
    failure broken;  /* why bytes were lost, if any were */
} pipe_state;

/* Replays what was kept, then reads on. A wait fails once `stop_bell`, which may be -1, is readable. */
byte_stream *pipe_stream_open(const char *path, pipe_state *state, int stop_bell, failure *why);
void pipe_state_close(pipe_state *state);
