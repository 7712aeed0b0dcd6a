/* chdir and fchdir, which are counted: a compiler that ran meanwhile may have read another folder's headers.
 *
 * These run before any constructor, in signal handlers and in vfork children: they allocate nothing. */
#include "base/process.h"
#include "driver/calls.h"
#include "scan/watch.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

EXPORTED int counted_chdir(const char *path) __asm__("chdir");
EXPORTED int counted_fchdir(int fd) __asm__("fchdir");

static int (*next_chdir)(const char *path);
static int (*next_fchdir)(int fd);

/* Not on first use, because a lookup takes the dynamic linker's lock and clears the application's dlerror. */
__attribute__((constructor)) static void find_next(void)
{
    KEEP_ERRNO;
    next_chdir = calls_lookup(RTLD_NEXT, "chdir");
    next_fchdir = calls_lookup(RTLD_NEXT, "fchdir");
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
