#include "storage/local/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool path_ends_with(span path, const char *ending)
{
    size_t size = strlen(ending);
    return path.size >= size && strncasecmp((const char *)path.data + path.size - size, ending, size) == 0;
}

char *folder_of(const char *path)
{
    char *copy = string_printf("%s", path);
    char *folder = string_printf("%s", dirname(copy));
    free(copy);
    return folder;
}

bool folder_make(const char *path, mode_t mode, made_folders *made)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        char *step = string_printf("%.*s", (int)(end - path), path);
        if (mkdir(step, mode) == 0) {
            APPEND(made->paths, made->count) = step;
            continue;
        }
        free(step);
        if (errno != EEXIST)
            return false;
    }
    return true;
}

void folder_unmake(made_folders *made)
{
    for (size_t i = made->count; i-- > 0;)
        rmdir(made->paths[i]);
    folder_keep(made);
}

void folder_keep(made_folders *made)
{
    for (size_t i = 0; i < made->count; i++)
        free(made->paths[i]);
    free(made->paths);
    *made = (made_folders){0};
}

bool folder_sync(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return errno == EACCES; /* one may write in a folder that one may not read */
    bool ok = fsync(fd) == 0 || errno == EINVAL;
    close(fd);
    return ok;
}

void folder_empty(int fd)
{
    struct dirent64 room[16];
    lseek(fd, 0, SEEK_SET);
    for (ssize_t size; (size = getdents64(fd, room, sizeof room)) > 0;) {
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)((const char *)room + at);
            if (unlinkat(fd, entry->d_name, 0) != 0)
                unlinkat(fd, entry->d_name, AT_REMOVEDIR);
            at += entry->d_reclen;
        }
    }
}
