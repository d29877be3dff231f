#include "master/input/folder_keys.h"

#include "common/base/url.h"
#include "master/input/names.h"

#include <stdlib.h>

static bytes percent_decode(const char *text, const char *end)
{
    return url_decode((span){(const uint8_t *)text, (size_t)(end - text)}, false);
}

/* A glob spells its folders with backslashes and doubled slashes, so they are counted and not compared. */
static const char *below_named_folders(const char *given, const char *path)
{
    size_t size = strlen(given);
    if (size && strncmp(given, path, size) == 0 &&
        (!path[size] || path[size] == '/' || given[size - 1] == '/'))
        return path + size;
    for (const char *at = given; *at && !strchr("*?[{", *at); at += 1 + (at[0] == '\\' && at[1]))
        if (at[0] == '/' && at > given && at[-1] != '/')
            path = strchrnul(path + strspn(path, "/"), '/');
    return path;
}

folder_keys folder_keys_of(const char *given, const char *path)
{
    folder_keys found = {0};
    if (!strchr(path, '='))
        return found;
    for (const char *name = below_named_folders(given, path), *end; (end = strchr(name, '/'));
         name = end + 1) {
        const char *equals = memchr(name, '=', (size_t)(end - name));
        if (!equals || equals == name)
            continue;
        folder_key key = {percent_decode(name, equals), percent_decode(equals + 1, end)};
        if (span_equal(bytes_span(&key.value), span_of("__HIVE_DEFAULT_PARTITION__")))
            key.value.size = 0;
        APPEND(found.keys, found.count) = key;
    }
    return found;
}

const folder_key *folder_keys_find(const folder_keys *found, span name)
{
    for (size_t i = found->count; i-- > 0;)
        if (column_names_alike(bytes_span(&found->keys[i].name), name))
            return &found->keys[i];
    return NULL;
}

void folder_keys_free(folder_keys *found)
{
    for (size_t i = 0; i < found->count; i++) {
        bytes_free(&found->keys[i].name);
        bytes_free(&found->keys[i].value);
    }
    free(found->keys);
    *found = (folder_keys){0};
}
