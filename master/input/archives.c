#include "master/input/archives.h"

#include "master/input/table_file.h"
#include "storage/codec/archive.h"
#include "storage/local/folder.h"
#include "storage/local/member_stream.h"
#include "storage/local/walk.h"

#include <stdlib.h>

typedef struct {
    const table_request *request;
    const listed_file *archive;
    temp_file *spool;
    listing members;
} unpacker;

static bool is_named_like_archive(const char *path)
{
    static const char *const endings[] = {".zip", ".tar", ".tgz", ".tbz2", ".txz", ".tzst"};
    const char *name = basename(path);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (path_ends_with(span_of(name), endings[i]))
            return true;
    return strcasestr(name, ".tar.");
}

static bool is_hidden(const char *path)
{
    char *copy = string_printf("%s", path), *rest;
    bool hidden = false;
    for (const char *name = strtok_r(copy, "/", &rest); name; name = strtok_r(NULL, "/", &rest))
        hidden |= walk_passes_over(name) && strcmp(name, "..") != 0;
    free(copy);
    return hidden;
}

static bool begin_member(void *context, const char *path, bool *is_wanted, failure *why)
{
    unpacker *self = context;
    if (strcmp(path, "[Content_Types].xml") == 0 || strcmp(path, "mimetype") == 0 ||
        strcmp(path, "xl/workbook.xml") == 0)
        return fail(why, STATUS_INPUT, "%s: the file is a workbook or a document, not text; save it as CSV",
                    show_path(self->archive->path).text);
    *is_wanted = !is_hidden(path);
    if (!*is_wanted)
        return true;
    return listing_add(self->request, &self->members,
                       (listed_file){.path = string_printf("%s/%s", self->archive->path, path),
                                     .is_regular = true,
                                     .device = self->archive->device,
                                     .inode = self->archive->inode,
                                     .calls = &member_calls,
                                     .spool = self->spool,
                                     .spool_offset = self->spool->size},
                       why);
}

static bool write_member(void *context, span some, failure *why)
{
    unpacker *self = context;
    self->members.files[self->members.count - 1].size += some.size;
    return temp_file_append(self->spool, some, why);
}

static bool copy_whole(byte_stream *content, temp_file *copy, failure *why)
{
    for (;;) {
        if (!byte_stream_look(content, 1, why))
            return false;
        span some = byte_stream_ahead(content);
        if (!some.size)
            return true;
        if (!temp_file_append(copy, some, why))
            return false;
        byte_stream_skip(content, some.size);
    }
}

static bool visit(unpacker *self, byte_stream *content, archive_kind kind, failure *why)
{
    const archive_visitor visitor = {begin_member, write_member, self};
    if (kind == ARCHIVE_KIND_TAR || content->read_at)
        return archive_visit(content, kind, self->archive->size, &visitor, why);
    temp_file copy = {.folder = self->spool->folder};
    bool ok = copy_whole(content, &copy, why);
    const listed_file whole = {.path = self->archive->path, .size = copy.size, .spool = &copy};
    byte_stream *seekable = member_calls.open(&whole, -1, why);
    ok = ok && archive_visit(seekable, kind, whole.size, &visitor, why);
    byte_stream_free(seekable);
    temp_file_close(&copy);
    return ok;
}

static int compare_members(const void *left, const void *right)
{
    const listed_file *a = left, *b = right;
    int order = strcmp(a->path, b->path);
    return order ? order : (a->spool_offset > b->spool_offset) - (a->spool_offset < b->spool_offset);
}

static void add_file(listing *list, file_state ***states, listed_file file, file_state *state)
{
    size_t count = list->count;
    APPEND(*states, count) = state;
    APPEND(list->files, list->count) = file;
}

/* Of files with one path, the last stays, as it does when a tar is unpacked. */
static void add_members(listing *members, listing *list, file_state ***states)
{
    if (members->count)
        qsort(members->files, members->count, sizeof *members->files, compare_members);
    for (size_t i = 0; i < members->count; i++) {
        listed_file *member = &members->files[i];
        if (i + 1 < members->count && strcmp(member->path, member[1].path) == 0)
            continue;
        add_file(list, states, *member, NULL);
        member->path = NULL;
    }
}

static bool unpack(table *input, size_t index, unpacker *self, bool *is_archive, failure *why)
{
    const window_budget windows = {.most_bytes = input->files->request->memory_bytes};
    table_file file = {.input = input, .index = index};
    archive_kind kind = ARCHIVE_KIND_NONE;
    bool ok = table_file_decode(&file, &windows, -1, why) && archive_kind_of(file.front.text, &kind, why);
    pipe_state *stream = file_pipe_at(input, index);
    *is_archive = kind != ARCHIVE_KIND_NONE;
    if (*is_archive && stream)
        stream->keep = false;
    ok = ok && (!*is_archive || visit(self, file.front.text, kind, why));
    table_file_close(&file);
    return ok;
}

bool archives_unpack(table *input, size_t first, bool only_by_name, failure *why)
{
    table_files *files = input->files;
    while (only_by_name && first < input->file_count && !is_named_like_archive(files->list.files[first].path))
        first++;
    if (first == input->file_count)
        return true;
    listing list = {0};
    file_state **states = NULL;
    listing_own(files->request, &files->list);
    files->unpacked.folder = files->request->temp_dir;
    bool ok = true;
    for (size_t i = 0; i < input->file_count; i++) {
        listed_file *file = &files->list.files[i];
        unpacker state = {files->request, file, &files->unpacked, {0}};
        bool is_archive = false;
        if (ok && i >= first && !file->spool && (!only_by_name || is_named_like_archive(file->path)))
            ok = unpack(input, i, &state, &is_archive, why);
        if (is_archive) {
            add_members(&state.members, &list, &states);
            file_state_drop(input, i);
            listed_file_free(file);
        } else {
            add_file(&list, &states, *file, files->states[i]);
        }
        listing_free(&state.members);
    }
    free(files->list.files);
    free((void *)files->states);
    files->list.files = list.files;
    files->states = states;
    input->file_count = files->list.count = list.count;
    return ok &&
           (list.count <= MAX_FILES || fail(why, STATUS_INPUT, "%s: the table is over the limit of %d files",
                                            show_path(input->name).text, MAX_FILES));
}
