/* Preloaded into a program, this makes the Nth call of one kind fail. saboteur.py sets it, even while the
 * program runs, through the file that $SABOTEUR_PLAN names. $SABOTEUR_SHORTENS takes the last byte off each
 * output file, and $SABOTEUR_UNICODE is the version that utf8proc then claims. */
#undef _FORTIFY_SOURCE /* which defines some of these functions inline */

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef enum { CALL_NONE, CALL_WRITE, CALL_RENAME, CALL_OPEN, CALL_THREAD, CALL_MEMORY } call_kind;

enum { LARGE_BYTES = 32 << 10, RELIEF_BYTES = 8 << 20 };

static struct {
    atomic_int kind, calls_left;
    atomic_int lasts; /* later calls fail too; for memory, until much is given back */
    atomic_int failures;
} * plan;

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

__attribute__((constructor)) static void find_plan(void)
{
    const char *path = getenv("SABOTEUR_PLAN");
    int fd = path ? open(path, O_RDWR) : -1;
    if (fd < 0)
        return;
    plan = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
}

static bool fails(call_kind kind)
{
    static const int causes[] = {0, ENOSPC, EIO, ENFILE, EAGAIN, ENOMEM};
    if (!plan || plan->kind != (int)kind)
        return false;
    int left = --plan->calls_left;
    if (left > 0 || (left < 0 && !plan->lasts))
        return false;
    plan->failures++;
    errno = causes[kind];
    return true;
}

static bool write_fails(int fd)
{
    struct stat status;
    return fd != STDERR_FILENO && fstat(fd, &status) == 0 &&
           (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) && fails(CALL_WRITE);
}

static bool allocation_fails(size_t size)
{
    return size >= LARGE_BYTES && fails(CALL_MEMORY);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved */

#define FAILING(type, name, parameters, arguments, is_failed, result)                                        \
    type name parameters                                                                                     \
    {                                                                                                        \
        static __typeof__(&(name)) _Atomic real;                                                             \
        if (!real)                                                                                           \
            real = REAL(name);                                                                               \
        return (is_failed) ? (result) : real arguments; /* NOLINT(bugprone-macro-parentheses) */             \
    }

/* clang-format off */
FAILING(ssize_t, write, (int fd, const void *data, size_t size), (fd, data, size), write_fails(fd), -1)
FAILING(ssize_t, pwrite, (int fd, const void *data, size_t size, off_t at), (fd, data, size, at),
        write_fails(fd), -1)
FAILING(int, fallocate, (int fd, int mode, off_t at, off_t size), (fd, mode, at, size), write_fails(fd), -1)
FAILING(int, ftruncate, (int fd, off_t size), (fd, size - !!getenv("SABOTEUR_SHORTENS")), write_fails(fd), -1)
FAILING(int, fsync, (int fd), (fd), write_fails(fd), -1)

FAILING(int, rename, (const char *from, const char *to), (from, to), fails(CALL_RENAME), -1)
FAILING(int, link, (const char *from, const char *to), (from, to), fails(CALL_RENAME), -1)
FAILING(int, linkat, (int in, const char *from, int into, const char *to, int flags),
        (in, from, into, to, flags), fails(CALL_RENAME), -1)

FAILING(int, mkdir, (const char *path, mode_t mode), (path, mode), fails(CALL_OPEN), -1)
FAILING(DIR *, opendir, (const char *path), (path), fails(CALL_OPEN), NULL)

FAILING(int, pthread_create, (pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *), void *with),
        (thread, how, run, with), fails(CALL_THREAD), EAGAIN)

FAILING(void *, malloc, (size_t size), (size), allocation_fails(size), NULL)
FAILING(void *, calloc, (size_t count, size_t size), (count, size), allocation_fails(count * size), NULL)
FAILING(void *, realloc, (void *old, size_t size), (old, size), allocation_fails(size), NULL)
FAILING(void *, mmap, (void *at, size_t size, int rights, int flags, int fd, off_t from),
        (at, size, rights, flags, fd, from), allocation_fails(size), MAP_FAILED)
/* clang-format on */

int munmap(void *at, size_t size)
{
    if (plan && plan->kind == CALL_MEMORY && plan->failures && size >= RELIEF_BYTES)
        plan->lasts = false;
    return REAL(munmap)(at, size);
}

static int open_unless_failing(int folder, const char *path, int flags, va_list rest)
{
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    return fails(CALL_OPEN) ? -1 : REAL(openat)(folder, path, flags, mode);
}

int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int fd = open_unless_failing(AT_FDCWD, path, flags, rest);
    va_end(rest);
    return fd;
}

int openat(int folder, const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int fd = open_unless_failing(folder, path, flags, rest);
    va_end(rest);
    return fd;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

const char *utf8proc_unicode_version(void)
{
    const char *version = getenv("SABOTEUR_UNICODE");
    return version ? version : REAL(utf8proc_unicode_version)();
}
