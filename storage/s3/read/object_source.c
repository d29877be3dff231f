#include "storage/s3/read/object_source.h"

#include "common/base/url.h"
#include "storage/local/folder.h"
#include "storage/local/pattern.h"
#include "storage/s3/bucket_listing.h"
#include "storage/s3/master_share.h"
#include "storage/s3/read/object_reader.h"

#include <stdlib.h>

static bytes borrowed(const char *text)
{
    return (bytes){(uint8_t *)text, strlen(text), 0};
}

/* It borrows from the listed file. */
static stored_file as_stored(const listed_file *file)
{
    const char *path = file->url ? file->url : file->path;
    return (stored_file){.name = borrowed(file->path),
                         .path = borrowed(path),
                         .size = file->size,
                         .fingerprint = object_fingerprint(path, bytes_span(&file->version)),
                         .version = file->version};
}

static byte_stream *open_object(const listed_file *file, int stop_bell, failure *why)
{
    (void)why;
    return object_stream_open(master_share_get()->cache, as_stored(file), stop_bell);
}

static bool describe(const listed_file *file, stored_file *description)
{
    stored_file stored = as_stored(file);
    description->path = bytes_copy(bytes_span(&stored.path));
    description->version = bytes_copy(bytes_span(&stored.version));
    description->size = stored.size;
    description->fingerprint = stored.fingerprint;
    return true;
}

/* Files that are not open yet get a quarter of the cache. */
static void fetch_starts(const listed_file *files, size_t count, uint64_t bytes_each)
{
    object_cache *cache = master_share_get()->cache;
    size_t room = object_cache_room(cache) / 4, step = object_request_bytes(room);
    for (size_t i = 0; i < count && files[i].calls == files->calls && room; i++) {
        stored_file stored = as_stored(&files[i]);
        uint64_t end = size_min(size_min(size_max(bytes_each, OBJECT_HEAD_BYTES), stored.size), room);
        if (object_cache_fetch(cache, &stored, 0, end, step) < end)
            return;
        if (path_ends_with(span_of(files[i].path), ".parquet"))
            object_cache_fetch(cache, &stored, stored.size - size_min(stored.size, OBJECT_HEAD_BYTES),
                               stored.size, step);
        room -= end;
    }
}

static const source_calls object_calls = {open_object, describe, fetch_starts};

typedef struct {
    object_visitor *visit;
    void *context;
    const path_list *patterns; /* of keys, with their braces spelled out */
    size_t current;            /* the one that is being listed */
    size_t hidden_from;        /* with no patterns: where in a name the folder's own part ends */
    size_t seen, matched;
} finder;

static bool is_wanted(const finder *self, const char *name, bool is_folder)
{
    if (!self->patterns)
        return pattern_matches("", name + self->hidden_from, is_folder);
    return pattern_matches(url_key(self->patterns->paths[self->current]), url_key(name), is_folder);
}

static bool matched_before(const finder *self, const char *name)
{
    for (size_t i = 0; self->patterns && i < self->current; i++) {
        const char *pattern = self->patterns->paths[i];
        if (span_equal(url_bucket(pattern), url_bucket(name)) &&
            pattern_matches(url_key(pattern), url_key(name), false))
            return true;
    }
    return false;
}

/* A folder that can hold no match is not listed to its end. */
static void skip_unwanted_folder(const finder *self, bucket_listing *list)
{
    const char *last = list->entries[list->count - 1].name;
    for (const char *slash = last + strlen(list->prefix); (slash = strchr(slash, '/')); slash++) {
        char *folder = string_printf("%.*s", (int)(slash + 1 - last), last);
        bool is_skipped = !is_wanted(self, folder, true);
        if (is_skipped)
            bucket_listing_skip(list, folder);
        free(folder);
        if (is_skipped)
            return;
    }
}

static bool visit_prefix(finder *self, const char *prefix, failure *why)
{
    bucket_listing list = {.prefix = prefix};
    bool ok = true;
    while (ok && !list.has_ended && (ok = bucket_listing_next(&list, TO_READ, (patience){0}, why))) {
        self->seen += list.count;
        for (size_t i = 0; ok && i < list.count; i++) {
            const bucket_entry *entry = &list.entries[i];
            if (bucket_entry_is_marker(entry) || !is_wanted(self, entry->name, false))
                continue;
            self->matched++;
            ok = matched_before(self, entry->name) ||
                 self->visit(self->context,
                             (listed_file){string_printf("%s", entry->name), true, entry->size,
                                           .calls = &object_calls,
                                           .version = bytes_copy(bytes_span(&entry->etag))},
                             why);
        }
        if (list.count)
            skip_unwanted_folder(self, &list);
    }
    bucket_listing_free(&list);
    return ok;
}

static bool visit_folder(finder *self, const char *name, failure *why)
{
    char *prefix = string_printf("%s%s", name, path_ends_with(span_of(name), "/") ? "" : "/");
    self->hidden_from = strlen(prefix);
    bool ok = visit_prefix(self, prefix, why);
    free(prefix);
    return ok;
}

static bool fail_unmatched(const char *pattern, failure *why)
{
    return fail(why, STATUS_INPUT, "no object matches %s", show_path(pattern).text);
}

static bool visit_pattern(finder *self, const char *pattern, failure *why)
{
    if (pattern + strcspn(pattern, "*?[") < url_key(pattern))
        return fail(why, STATUS_USAGE, "%s: a bucket's name cannot hold a wildcard", show_path(pattern).text);
    char *prefix = pattern_fixed_start(pattern), *bucket = bucket_name_of(prefix);
    char *whole = string_printf("%s/%s", bucket, url_key(prefix));
    size_t matched = self->matched;
    /* As in the shell, a name that braces spell out in full must exist. */
    bool ok = pattern_check(pattern, why) && visit_prefix(self, whole, why) &&
              (self->matched > matched || strpbrk(pattern, "*?[") || fail_unmatched(pattern, why));
    free(whole);
    free(bucket);
    free(prefix);
    return ok;
}

static bool visit_glob(finder *self, const char *glob, failure *why)
{
    path_list patterns = pattern_spell_out(glob);
    self->patterns = &patterns;
    bool ok = true;
    for (; ok && self->current < patterns.count; self->current++)
        ok = visit_pattern(self, patterns.paths[self->current], why);
    self->patterns = NULL;
    path_list_free(&patterns);
    return ok && (self->matched || fail_unmatched(glob, why));
}

/* As with files, an object of exactly this name comes first, and a folder needs no last slash. */
static bool visit_name(finder *self, const char *given, failure *why)
{
    listed_file file = {url_public_name(given), true, .calls = &object_calls, .url = given};
    stored_file stored = as_stored(&file);
    bool is_missing, is_found = object_cache_look_up(master_share_get()->cache, &stored, &is_missing, why);
    file.size = stored.size;
    file.version = stored.version;
    /* Some servers give an empty object for a folder. */
    bool may_be_folder = url_is_s3(given) && (is_found ? !file.size : is_missing);
    failure later = {0};
    if (may_be_folder && !pattern_has_wildcard(given))
        visit_folder(self, given, &later);
    if (is_found && !self->seen)
        return self->visit(self->context, file, why);
    listed_file_free(&file);
    if (may_be_folder && pattern_has_wildcard(given))
        return visit_glob(self, given, why);
    if (self->seen)
        *why = later;
    return self->seen && !later.status;
}

bool object_source_list(const char *given, object_visitor *visit, void *context, failure *why)
{
    finder self = {visit, .context = context};
    if (!request_prepare(given, why))
        return false;
    if (url_is_web(given))
        return visit_name(&self, given, why);
    bool is_folder = !*url_key(given) || path_ends_with(span_of(given), "/");
    /* A key hardly ever holds a star, and asking for one would cost every glob a round trip. */
    if (strchr(given, '*') || given + strcspn(given, "?[{") < url_key(given))
        return visit_glob(&self, given, why);
    if (!is_folder)
        return visit_name(&self, given, why);
    if (!visit_folder(&self, given, why))
        return false;
    if (!self.seen && pattern_has_wildcard(given))
        return visit_glob(&self, given, why);
    return self.seen || !*url_key(given) ||
           fail(why, STATUS_INPUT, "cannot read %s: no object's name starts so", show_path(given).text);
}
