/* chdir and fchdir, which are counted: a compiler that ran meanwhile may have read another folder's headers.
 *
 * These run before any constructor, in signal handlers and in vfork children: they allocate nothing. */
#include "base/bytes.h"
#include "base/process.h"
#include "doors/objects.h"
#include "doors/rebind.h"
#include "driver/calls.h"
#include "scan/watch.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

EXPORTED int counted_chdir(const char *path) __asm__("chdir");
EXPORTED int counted_fchdir(int fd) __asm__("fchdir");

static int (*next_chdir)(const char *path);
static int (*next_fchdir)(int fd);

/* The exported names would lead to the C library, if that comes first. */
static int own_chdir(const char *path) __attribute__((alias("chdir")));
static int own_fchdir(int fd) __attribute__((alias("fchdir")));

/* With the layer alone, the application's calls go straight to the C library until they are rebound. */
static void catch_calls(void)
{
    static _Atomic uint64_t rebound;
    if (rebound == rebind_loads() || objects_we_are_preloaded())
        return;
    struct rebinding list[] = {{"chdir", rebind_global("chdir"), own_chdir},
                               {"fchdir", rebind_global("fchdir"), own_fchdir}};
    if (!rebound) {
        next_chdir = list[0].from;
        next_fchdir = list[1].from;
    }
    rebound = rebind(list, COUNT_OF(list), rebound);
}

/* Not on first use, because a lookup takes the dynamic linker's lock and clears the application's dlerror. */
__attribute__((constructor)) static void find_next(void)
{
    KEEP_ERRNO;
    next_chdir = calls_lookup(RTLD_NEXT, "chdir");
    next_fchdir = calls_lookup(RTLD_NEXT, "fchdir");
    watch_wants_chdirs = catch_calls;
}

int counted_chdir(const char *path)
{
    watch_note_chdir();
    return next_chdir ? next_chdir(path) : (int)syscall(SYS_chdir, path);
}

int counted_fchdir(int fd)
{
    watch_note_chdir();
    return next_fchdir ? next_fchdir(fd) : (int)syscall(SYS_fchdir, fd);
}
