/* The way in for programs that open a loader without layers. dlsym itself is in jump.S. */
#include "base/process.h"
#include "doors/exports.h"
#include "doors/loaders.h"

#include <dlfcn.h>

/* Returned in two registers: the answer, or else the function to jump to. */
struct dlsym_choice {
    void *answer;
    void *real;
};

struct dlsym_choice dlsym_choose(void *library, const char *name, const void *caller);

typedef void *lookup(void *library, const char *name);

static atomic_bool constructed;

__attribute__((constructor)) static void note_constructed(void)
{
    constructed = true;
}

/* Another preload's hook, or else the C library's function. */
UNSANITIZED static lookup *next_dlsym(void)
{
    static lookup *next;
    lookup *found = __atomic_load_n(&next, __ATOMIC_RELAXED);
    if (!found) {
        found = calls_real_dlsym()(RTLD_NEXT, "dlsym");
        __atomic_store_n(&next, found, __ATOMIC_RELAXED);
    }
    return found;
}

/* A hook that has a function of its own for this name keeps it. */
static bool is_hooked(void *library, const char *name)
{
    KEEP_ERRNO;
    return library != RTLD_NEXT && next_dlsym() != calls_real_dlsym() &&
           next_dlsym()(library, name) != calls_lookup(library, name);
}

/* Sanitizers look up their functions before they can serve any, so until our constructor has run this calls
 * nothing of theirs, for names other than OpenCL's. */
UNSANITIZED struct dlsym_choice dlsym_choose(void *library, const char *name, const void *caller)
{
    void *answer = NULL;
    if (name[0] == 'c' && name[1] == 'l' && name[2] >= 'A' && name[2] <= 'Z')
        answer = is_hooked(library, name) ? NULL : loaders_substitute(library, name, caller);
    else if (library != RTLD_NEXT && library != RTLD_DEFAULT && constructed)
        exports_catch_callers(library); /* a host that has opened a plugin looks up its entry point next */
    return (struct dlsym_choice){answer, next_dlsym()};
}
