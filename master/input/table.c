#include "master/input/table.h"

#include "format/text/recode.h"
#include "master/input/archives.h"
#include "master/input/columns.h"
#include "master/input/pruning.h"
#include "master/input/table_file.h"
#include "master/input/text/detect.h"
#include "master/input/text/header.h"
#include "master/input/typed/json_names.h"
#include "master/input/typed/parquet_table.h"
#include "master/input/typed/table_kind.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* How much text is read at the start. More of a table that is not plain, since no other part can be had. */
#define PLAIN_START_BYTES (32 * KIB)
#define OTHER_START_BYTES (512 * KIB)
#define USUAL_COMPRESSION_RATIO 4.0
enum { FILES_TO_INSPECT = 64 };
enum { TABLES_WITH_LONG_STARTS = 4 }; /* the starts stay in memory, and a chain may have 64 */

/* What the first file that is not empty tells of the table's size. */
typedef struct {
    size_t index;
    bool is_compressed, is_rewritten, has_ended;
    uint64_t text_bytes, stored_bytes; /* the same stretch of it, measured both ways */
} first_file;

static void prepare_files(table *input)
{
    table_files *files = input->files;
    input->file_count = files->list.count;
    files->states = (file_state **)allocate(files->list.count + 1, sizeof *files->states);
    for (size_t i = 0; i < files->list.count; i++) {
        if (files->list.files[i].is_regular)
            continue;
        pipe_state *stream = file_state_at(input, i)->pipe = allocate(1, sizeof *stream);
        stream->spool.folder = files->request->temp_dir;
        stream->keep = true;
    }
}

/* A folder that is named twice is listed once. */
static bool list_files(table *input, failure *why)
{
    const table_request *request = input->files->request;
    const table_files *twin = request->twin ? request->twin->files : NULL;
    if (!twin || twin->has_pipe || twin->unpacked.folder || twin->pruned.count || request->folder_test_count)
        return listing_make(request, &input->files->list, why);
    input->files->list = (listing){twin->list.files, twin->list.count, .is_borrowed = true};
    file_room_take(request, twin->list.count * sizeof(file_state *));
    return true;
}

static void keep_first_rows(table_file *file, first_file *first)
{
    table_files *files = file->input->files;
    byte_stream *text = file->front.text;
    pipe_state *stream = file_pipe_at(file->input, file->index);
    if (file->parquet) {
        first->index = file->index;
        parquet_table_estimate(file->parquet);
        return;
    }
    if (stream)
        stream->impatient = true;
    failure later; /* the chunker meets it again */
    byte_stream_look(text, table_file_is_plain(file) ? PLAIN_START_BYTES : OTHER_START_BYTES, &later);
    span rows = byte_stream_ahead(text);
    *first = (first_file){
        .index = file->index,
        .is_compressed = file->is_packed,
        .is_rewritten = text != file->stored,
        .has_ended = text->ended,
        .text_bytes = text->offset + rows.size,
        .stored_bytes = file->stored->offset + (text == file->stored ? rows.size : 0),
    };
    size_t kept_bytes =
        files->request->place <= TABLES_WITH_LONG_STARTS ? OTHER_START_BYTES : PLAIN_START_BYTES;
    bool is_whole = text->ended && rows.size <= kept_bytes;
    files->first_rows = bytes_copy(is_whole ? rows : whole_lines(rows, kept_bytes));
    files->first_rows_path = files->list.files[file->index].path;
    files->first_rows_line = file->front.line;
    files->first_rows_are_all = is_whole && file->index + 1 == files->list.count;
}

static void add_up_files(table *input)
{
    table_files *files = input->files;
    for (size_t i = 0; i < input->file_count; i++) {
        files->stored_bytes += files->list.files[i].size;
        files->has_pipe |= file_pipe_at(input, i) != NULL;
    }
    input->is_one_file =
        input->file_count == 1 && !files->has_pipe && strcmp(files->list.files[0].path, input->name) == 0;
}

static bool read_first_file(table *input, first_file *first, failure *why)
{
    const window_budget windows = {.most_bytes = input->files->request->memory_bytes};
    bool ok = true, unites = input->files->request->options->unite;
    for (size_t i = 0; ok && (first->index == SIZE_MAX || unites) && i < input->file_count; i++) {
        if (unites || i)
            listing_expect(&input->files->list, i, 1);
        table_file file;
        ok = table_file_open(&file, input, i, &windows, -1, why);
        input->files->has_text |= file.has_text;
        if (ok && !file.is_empty && first->index == SIZE_MAX)
            keep_first_rows(&file, first);
        table_file_close(&file);
        unites &= input->kind != FORMAT_JSONL;
        if (file.is_archive && !input->files->list.files[i].spool)
            ok = archives_unpack(input, i--, false, why);
    }
    add_up_files(input);
    return ok;
}

/* A file that cannot be read is left for the chunker to report. */
static bool is_compressed(const listed_file *file)
{
    uint8_t magic[DECODER_MAGIC_BYTES];
    int fd = file->size && !file->spool ? open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        return false;
    ssize_t got = file_read_at(fd, magic, sizeof magic, 0);
    close(fd);
    return got > 0 && decoder_name((span){magic, (size_t)got}, file->path);
}

static void estimate_size(table *input, const first_file *first)
{
    const table_files *files = input->files;
    double seen_ratio = first->stored_bytes ? (double)first->text_bytes / (double)first->stored_bytes : 1;
    input->is_sized = true;
    input->is_streamed = files->has_pipe || files->request->options->encoding || first->is_rewritten;
    input->is_plain = !input->is_streamed;
    size_t stride = input->file_count / FILES_TO_INSPECT + 1;
    /* To look at each object would take a round trip. */
    bool packed = false, is_distant = path_is_url(input->name);
    for (size_t i = 0; i < input->file_count; i++) {
        const listed_file *file = &files->list.files[i];
        const pipe_state *stream = file_pipe_at(input, i);
        bool is_first = i == first->index;
        /* Of many files, most are taken to be like the one before. */
        if (is_first || i % stride == 0)
            packed = is_first || is_distant ? first->is_compressed : is_compressed(file);
        double usual_ratio = packed ? USUAL_COMPRESSION_RATIO : 1;
        double ratio = packed == first->is_compressed ? seen_ratio : usual_ratio;
        input->estimated_bytes += is_first && (stream || first->has_ended)
                                      ? first->text_bytes
                                      : (uint64_t)((double)file->size * ratio);
        input->is_sized &= !stream || (is_first ? first->has_ended : stream->ended);
        input->is_plain &= !packed;
    }
    input->may_be_packed = !input->is_plain || stride > 1 || (is_distant && input->file_count > 1);
}

static bool fail_without_header(const table *input, failure *why)
{
    const table_request *request = input->files->request;
    const input_options *options = request->options;
    shown name = show_path(input->name);
    if (input->files->has_text && options->skip_rows)
        return fail(why, STATUS_INPUT, "%s has no header after the lines that --skip-rows %" PRIu64 " skips",
                    name.text, options->skip_rows);
    if (input->files->has_text && options->comment_size)
        return fail(why, STATUS_INPUT, "%s has no header: every line is blank, or skipped by --comment",
                    name.text);
    return fail(why, STATUS_INPUT,
                "%s %s, so the table has no header; --for %zu --no-header would read it as no rows",
                name.text, input->file_count ? "is empty" : "holds no files", request->place);
}

static bool name_columns(table *input, failure *why)
{
    const table_request *request = input->files->request;
    const input_options *options = request->options;
    input->has_names = !request->tagged && (options->column_count || !options->no_header || input->types);
    if (input->names)
        return true;
    if (!request->tagged && options_have_header(options))
        return fail_without_header(input, why);
    if (input->has_names)
        input->columns = (uint32_t)options->column_count;
    input->names = allocate(input->columns + 1, sizeof *input->names);
    for (size_t i = 0; i < input->columns; i++) {
        if (input->has_names)
            input->names[i] = bytes_copy(bytes_span(&options->column_names[i]));
        else
            bytes_printf(&input->names[i], "column%zu", i + 1);
    }
    return true;
}

/* Finding the names reads a pipe to its end. */
static bool name_members(table *input, first_file *first, failure *why)
{
    pipe_state *stream = first->index == SIZE_MAX ? NULL : file_pipe_at(input, first->index);
    if (stream)
        stream->impatient = false;
    input->format = json_lines_dialect(input->files->request->options);
    if (!json_names_find(input, why))
        return false;
    if (stream && stream->ended && !first->has_ended) {
        first->text_bytes =
            (uint64_t)((double)first->text_bytes / (double)first->stored_bytes * (double)stream->size);
        first->stored_bytes = stream->size;
        first->has_ended = true;
    }
    input->has_names = true;
    return true;
}

static bool name_table(table *input, first_file *first, failure *why)
{
    if (!input->files->has_kind && !input->files->request->tagged)
        input->kind = table_kind_by_name(input->files->request);
    return input->kind == FORMAT_JSONL ? name_members(input, first, why) : name_columns(input, why);
}

static bool fill_table(table *input, failure *why)
{
    table_files *files = input->files;
    const table_request *request = files->request;
    const input_options *options = request->options;
    if (options->column_count > MAX_COLUMNS)
        return fail(why, STATUS_INPUT, "--columns is over the limit of 65,536 columns");
    if ((options->encoding && !recode_check_name(options->encoding, why)) || !list_files(input, why))
        return false;
    pruning_apply(input);
    prepare_files(input);
    input->format = detect_default(options, input->name);
    if (request->tagged) {
        input->format = dialect_of_lines(options);
        input->format.separator = '\t';
        input->columns = 2;
    }
    first_file first = {.index = SIZE_MAX};
    if (!archives_unpack(input, 0, true, why) || !read_first_file(input, &first, why) ||
        !name_table(input, &first, why) || !columns_add_constants(input, why))
        return false;
    if (input->types)
        parquet_table_settle(input);
    else
        estimate_size(input, &first);
    files->is_open = true;
    for (size_t i = 0; i < input->file_count; i++) {
        pipe_state *stream = file_pipe_at(input, i);
        if (stream) {
            stream->keep = request->read_twice;
            stream->impatient = false;
        }
    }
    return true;
}

table *table_open(table_request *request, failure *why)
{
    table *input = allocate(1, sizeof *input);
    input->name = url_public_name(request->paths[0]);
    input->files = allocate(1, sizeof *input->files);
    input->files->request = request;
    bool ok = fill_table(input, why);
    if (ok && !pruning_withdraw(input, request))
        return input;
    table_free(input);
    return ok ? table_open(request, why) : NULL;
}

span table_first_rows(const table *input)
{
    return bytes_span(&input->files->first_rows);
}

void table_free(table *input)
{
    if (!input)
        return;
    table_files *files = input->files;
    for (size_t i = 0; i < input->file_count; i++)
        file_state_drop(input, i);
    temp_file_close(&files->unpacked);
    free(files->header_keys);
    free((void *)files->states);
    free(files->column_bytes);
    listing_free(&files->list);
    listing_free(&files->pruned);
    bytes_free(&files->first_rows);
    free(files);
    free(input->types);
    bytes_list_free(input->names, input->columns);
    bytes_list_free(input->raw_names, input->columns);
    free((void *)input->name);
    free(input);
}

const char *table_path_of(const table *input, const char *path, const struct stat *file)
{
    const listing *list = &input->files->list, *pruned = &input->files->pruned;
    for (size_t i = 0; i < list->count + pruned->count; i++) {
        const listed_file *listed = i < list->count ? &list->files[i] : &pruned->files[i - list->count];
        if (file ? listed->device == file->st_dev && listed->inode == file->st_ino
                 : strcmp(listed->path, path) == 0)
            return listed->path;
    }
    return NULL;
}
