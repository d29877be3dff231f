#include "master/input/table_file.h"

#include "format/text/recode.h"
#include "master/input/text/start.h"
#include "master/input/typed/parquet_file.h"
#include "master/input/typed/table_kind.h"
#include "storage/codec/archive.h"

static bool starts_with(span text, const char *mark, size_t size)
{
    return text.size >= size && memcmp(text.data, mark, size) == 0;
}

static const char *marked_encoding(span start)
{
    if (starts_with(start, "\xff\xfe\0\0", 4) || starts_with(start, "\0\0\xfe\xff", 4))
        return "UTF-32";
    return starts_with(start, "\xff\xfe", 2) || starts_with(start, "\xfe\xff", 2) ? "UTF-16" : NULL;
}

/* Read as text, these would give a puzzling error or none. */
static bool refuse_other_formats(byte_stream *text, failure *why)
{
    static const struct {
        const char *mark, *format, *advice;
    } formats[] = {
        {"\xd0\xcf\x11\xe0", "a spreadsheet", "save it as CSV"},
        {"SEQ\6", "a Hadoop SequenceFile", "read it through hadoop fs -text"},
        {"Obj\1\2", "Avro", "export it as CSV or Parquet"},
        {"Obj\1\4", "Avro", "export it as CSV or Parquet"},
        {"Obj\1\6", "Avro", "export it as CSV or Parquet"},
        {"ARROW1", "Arrow", "export it as CSV or Parquet"},
        {"SQLite format 3", "a SQLite database", "export a table as CSV"},
        {"%PDF-", "a PDF", "export its table as CSV"},
        {"7z\xbc\xaf", "a 7z archive", "unpack it first"},
        {"Rar!\x1a", "a RAR archive", "unpack it first"},
        {"\x89LZO", "compressed with LZO", "read it through lzop -dc"},
        {"\x1f\x9d", "compressed with compress", "read it through zcat"},
        {"\xff\6", "compressed with snappy's own framing", "decompress it into a pipe"},
    };
    span start = byte_stream_ahead(text);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (starts_with(start, formats[i].mark, strlen(formats[i].mark)))
            return fail(why, STATUS_INPUT, "%s: the file is %s, not text; %s", show_path(text->name).text,
                        formats[i].format, formats[i].advice);
    if (starts_with(start, "ORC", 3) && memchr(start.data, 0, size_min(start.size, 64)))
        return fail(why, STATUS_INPUT, "%s: the file is ORC, not text; export it as CSV or Parquet",
                    show_path(text->name).text);
    const char *codec = decoder_name(start, "");
    return !codec ||
           fail(why, STATUS_INPUT, "%s: the file is compressed twice, first with %s; undo one of the two",
                show_path(text->name).text, codec);
}

static bool refuse_archive(table_file *file, failure *why)
{
    archive_kind kind;
    if (!archive_kind_of(file->front.text, &kind, why))
        return false;
    file->is_archive = kind != ARCHIVE_KIND_NONE;
    const char *name = kind == ARCHIVE_KIND_ZIP ? "zip" : "tar";
    if (file->is_archive && file->input->files->list.files[file->index].spool)
        return fail(why, STATUS_INPUT,
                    "%s: the file is a %s or a workbook inside an archive; unpack it first",
                    show_path(file->stored->name).text, name);
    return !file->is_archive || fail(why, STATUS_INPUT,
                                     "%s: the file is a %s or a workbook, unlike the table's first; an "
                                     "archive there needs the extension .%s",
                                     show_path(file->stored->name).text, name, name);
}

bool table_file_decode(table_file *file, const window_budget *windows, int stop_bell, failure *why)
{
    const table_files *files = file->input->files;
    const listed_file *listed = &files->list.files[file->index];
    pipe_state *stream = file_pipe_at(file->input, file->index);
    byte_stream **text = &file->front.text;
    *text = file->stored = stream ? pipe_stream_open(listed->path, stream, stop_bell, why)
                                  : listed->calls->open(listed, stop_bell, why);
    if (!*text || !decoder_open(text, windows, why))
        return false;
    file->packing = compression_of(byte_stream_ahead(file->stored));
    file->is_packed = *text != file->stored;
    return true;
}

static bool open_text(table_file *file, const window_budget *windows, int stop_bell, failure *why)
{
    byte_stream **text = &file->front.text;
    if (!table_file_decode(file, windows, stop_bell, why) || !refuse_archive(file, why) ||
        !refuse_other_formats(*text, why))
        return false;
    if (!byte_stream_look(*text, PARQUET_START_BYTES, why))
        return false;
    if (table_kind_is_parquet(byte_stream_ahead(*text)))
        return true;
    /* A mark says more than an --encoding that was meant for other files. */
    const char *encoding = marked_encoding(byte_stream_ahead(*text));
    encoding = encoding ? encoding : file->input->files->request->options->encoding;
    byte_stream *recoded = encoding ? recode_open(*text, encoding, why) : *text;
    if (!recoded)
        return false;
    *text = recoded;
    if (!byte_stream_look(*text, 3, why))
        return false;
    byte_stream_skip(*text, utf8_mark_size(byte_stream_ahead(*text)));
    return true;
}

bool table_file_open(table_file *file, table *input, size_t index, const window_budget *windows,
                     int stop_bell, failure *why)
{
    const table_request *request = input->files->request;
    *file = (table_file){.input = input, .index = index, .is_empty = true};
    preview *front = &file->front;
    *front = (preview){.row_limit_bytes = request->row_limit_bytes, .why = why, .line = 1};
    if (!file_room_check(request, why))
        return false;
    if (file_state_at(input, index)->whole_pipe.size)
        return parquet_file_open(file, why);
    if (!open_text(file, windows, stop_bell, why))
        return false;
    file->has_text = byte_stream_ahead(front->text).size > 0;
    if (request->tagged) {
        preview_drop_lines(front, request->options->skip_rows);
        byte_stream *lines = front->text;
        front->text = pasted_lines_open(front, request, &input->files->tags);
        file->is_empty = byte_stream_ahead(lines).size == 0;
    } else if (!table_kind_settle(file)) {
        front->failed = true;
    } else if (input->kind == FORMAT_TEXT) {
        text_start_pass(file);
    } else if (input->kind == FORMAT_PARQUET) {
        front->failed = !parquet_file_open(file, why);
    } else {
        file->is_empty = file->is_blank;
    }
    preview_free(front);
    return !front->failed;
}

void table_file_close(table_file *file)
{
    parquet_file_free(file->parquet);
    file->parquet = NULL;
    byte_stream_free(file->front.text);
    file->front.text = file->stored = NULL;
    if (file->input)
        file_state_rest(file->input, file->index);
}

bool table_file_is_plain(const table_file *file)
{
    return file->front.text == file->stored && file->input->files->list.files[file->index].is_regular;
}
