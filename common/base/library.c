#include "common/base/library.h"

#include <dlfcn.h>
#include <pthread.h>

static bool find_functions(const char *soname, const char *const *names, uint8_t *pointers)
{
    void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL), *function = library;
    for (; function && *names; names++) {
        function = dlsym(library, *names);
        pointers = mempcpy(pointers, (const void *)&function, sizeof function);
    }
    return function;
}

bool shared_library_load(const char *soname, const char *const *names, void *pointers, atomic_bool *is_loaded,
                         failure *why)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool ok = *is_loaded || find_functions(soname, names, pointers) ||
              fail(why, STATUS_SYSTEM, "this job needs the library %s; install it (%s)", soname, dlerror());
    *is_loaded = ok;
    pthread_mutex_unlock(&lock);
    return ok;
}
