#include "format/parquet/recut.h"

#include "common/base/group.h"
#include "format/parquet/write/row_group.h"

#include <stdlib.h>

static size_t take_rows(const slice_reader *reader, column_values *columns)
{
    size_t size = 0;
    for (size_t i = 0; i < reader->column_count; i++) {
        span values[GROUP_ROWS];
        column_reader_values(&reader->columns[i], reader->count, values);
        column_values_add(&columns[i], values, reader->count);
        size += columns[i].data->size + columns[i].rows * (columns[i].type->width ? 1 : 5);
    }
    return size;
}

static buffer *write_columns(slice *piece, column_values *columns)
{
    chunk_writer writer = {.pages.codec = CODEC_NONE};
    buffer_room(&writer.pages.out, 1);
    for (size_t i = 0; i < piece->column_count; i++) {
        slice_column *about = &piece->columns[i];
        *about =
            (slice_column){about->column, about->type, true, CODEC_NONE, .offset = writer.pages.out->size};
        columns[i].failed_dictionaries = 1; /* they are not worth a long search here */
        about->stored_bytes = chunk_writer_add(&writer, &columns[i]).stored_bytes;
    }
    buffer *text = buffer_hold(writer.pages.out);
    chunk_writer_free(&writer);
    return text;
}

bool recut_next(slice_reader *reader, size_t size, buffer **text, bytes *layout, uint64_t *rows)
{
    slice piece = {0};
    column_values *columns = NULL;
    bool ok = true;
    for (size_t held = 0; held < size && piece.rows < ROW_GROUP_ROWS;) {
        size_t most = size_clamp(size / (8 * reader->column_count + 8), 1, GROUP_ROWS);
        if (!(ok = slice_reader_next(reader, most)) || !reader->count)
            break;
        if (!columns) {
            piece = (slice){reader->row, .columns = allocate(reader->column_count + 1, sizeof *piece.columns),
                            .column_count = reader->column_count};
            columns = allocate(piece.column_count + 1, sizeof *columns);
            for (size_t i = 0; i < piece.column_count; i++) {
                piece.columns[i] = reader->columns[i].about;
                columns[i].type = &piece.columns[i].type;
            }
        }
        held = take_rows(reader, columns);
        piece.group_rows = piece.rows += reader->count;
    }
    *rows = ok ? piece.rows : 0;
    if (*rows) {
        *text = write_columns(&piece, columns);
        slice_write(layout, &piece);
    }
    for (size_t i = 0; i < piece.column_count; i++)
        column_values_free(&columns[i]);
    free(columns);
    free(piece.columns);
    return ok;
}
