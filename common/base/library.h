/* Loads a shared library when a job first needs it, since linking it would slow the start of every job. */
#pragma once

#include "common/base/failure.h"

#include <stdatomic.h>

/* Given a macro FUNCTIONS(F) that is F(one) F(two) ..., this defines a struct `library` of pointers with
 * those functions' names and types, and library_load(why), which any thread calls before it uses them. The
 * package must depend on the library: see deploy/packaging/deb.cmake. */
// NOLINTBEGIN(bugprone-macro-parentheses): `library` is a name that is declared
#define SHARED_LIBRARY(library, soname, FUNCTIONS)                                                           \
    static struct {                                                                                          \
        FUNCTIONS(SHARED_LIBRARY_POINTER)                                                                    \
    } library;                                                                                               \
    static bool library##_load(failure *why)                                                                 \
    {                                                                                                        \
        static const char *const names[] = {FUNCTIONS(SHARED_LIBRARY_NAME) NULL};                            \
        static atomic_bool is_loaded;                                                                        \
        return is_loaded || shared_library_load(soname, names, &(library), &is_loaded, why);                 \
    }
// NOLINTEND(bugprone-macro-parentheses)

#define SHARED_LIBRARY_POINTER(function) __typeof__(function) *(function);
#define SHARED_LIBRARY_NAME(function) #function,

bool shared_library_load(const char *soname, const char *const *names, void *pointers, atomic_bool *is_loaded,
                         failure *why);
