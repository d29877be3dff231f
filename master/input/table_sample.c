#include "master/input/table_files.h"

enum { MOST_PLACES = 32 };
#define LEAST_PIECE_BYTES (8 * KIB)

/* The line that the piece starts in is left out: it is partial, or the header. */
static void add_piece(const listed_file *file, uint64_t offset, size_t size, bytes *rows)
{
    failure later; /* the chunker meets it again */
    byte_stream *stored = file->calls->open(file, -1, &later);
    if (!stored)
        return;
    uint8_t *to = bytes_reserve(rows, size);
    ssize_t got = stored->read_at(stored, to, size, offset, &later);
    byte_stream_free(stored);
    span piece = whole_lines((span){to, got > 0 ? (size_t)got : 0}, size);
    size_t start = 0;
    while (start < piece.size && !is_line_end(to[start]))
        start++;
    while (start < piece.size && is_line_end(to[start]))
        start++;
    memmove(to, to + start, piece.size - start);
    bytes_grew(rows, piece.size - start);
}

static void add_spread_pieces(const table_files *files, size_t size, bytes *rows)
{
    size_t places = size_clamp(size / LEAST_PIECE_BYTES, 1, MOST_PLACES), index = 0;
    uint64_t stride = files->stored_bytes / places, file_start = 0;
    for (size_t place = 0; stride && place < places; place++) {
        while (file_start + files->list.files[index].size <= place * stride)
            file_start += files->list.files[index++].size;
        add_piece(&files->list.files[index], place * stride - file_start, size_min(size / places, stride),
                  rows);
    }
}

bytes table_sample(const table *input, size_t size)
{
    const table_files *files = input->files;
    span first_rows = bytes_span(&files->first_rows);
    bytes rows = {0};
    /* From a distant storage, each piece would cost a round trip and be fetched twice. */
    if (input->is_plain && !files->first_rows_are_all && !path_is_url(input->name))
        add_spread_pieces(files, size, &rows);
    if (rows.size == 0)
        bytes_append(&rows, first_rows.size <= size ? first_rows : whole_lines(first_rows, size));
    return rows;
}
