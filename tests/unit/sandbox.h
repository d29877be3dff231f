/* cmocka, and a fresh working folder for each test that touches files. */
#pragma once

#include "common/base/failure.h"
#include "storage/local/folder.h"

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>
#undef fail /* ours has that name */

#define SANDBOXED(test) cmocka_unit_test_setup_teardown(test, enter_sandbox, leave_sandbox)

static inline int enter_sandbox(void **state)
{
    char *path = string_printf("%s/mtjoin-test-XXXXXX", P_tmpdir);
    *state = path;
    umask(022);
    return mkdtemp(path) ? chdir(path) : -1;
}

static inline int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static inline int leave_sandbox(void **state)
{
    nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return chdir("/");
}

static inline void put_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static inline struct stat status_of(const char *path)
{
    struct stat status = {0};
    assert_int_equal(lstat(path, &status), 0);
    return status;
}

static inline void assert_failure(const failure *why, exit_status status, const char *words)
{
    assert_int_equal(why->status, status);
    if (!strstr(why->text, words))
        assert_string_equal(why->text, words);
}
