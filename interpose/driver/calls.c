#include "driver/calls.h"

#include "base/process.h"

#include <dlfcn.h>

#if defined(__x86_64__)
#define FIRST_GLIBC_VERSION "GLIBC_2.2.5"
#elif defined(__aarch64__)
#define FIRST_GLIBC_VERSION "GLIBC_2.17"
#else
#error "clshim supports x86-64 and aarch64"
#endif

/* Sanitizers call dlsym while they start, so this runs before any constructor. */
UNSANITIZED void *(*calls_real_dlsym(void))(void *library, const char *name)
{
    static void *real;
    void *found = __atomic_load_n(&real, __ATOMIC_RELAXED);
    if (!found) {
        found = dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC_VERSION);
        __atomic_store_n(&real, found, __ATOMIC_RELAXED);
    }
    return found;
}

void *calls_lookup(void *library, const char *name)
{
    void *symbol = calls_real_dlsym()(library, name);
    if (!symbol)
        dlerror();
    return symbol;
}

#define LOAD(extra, failure, result, name, version, parameters, arguments)                                   \
    table->name = table->name ? (void *)table->name : calls_lookup(library, #name);

bool calls_load(cl_icd_dispatch *table, void *library)
{
    CALLS_WRAPPED(LOAD, )
    return table->clGetPlatformIDs && table->clBuildProgram;
}
