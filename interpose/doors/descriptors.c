/* close, close_range and closefrom, which spare LTTng's descriptors once the provider is loaded.
 *
 * Otherwise an application that closes everything and opens files of its own would have LTTng write into
 * them. These run before any constructor, in signal handlers and in vfork children: they allocate nothing. */
#include "doors/descriptors.h"

#include "base/bytes.h"
#include "base/process.h"
#include "doors/objects.h"
#include "doors/rebind.h"
#include "driver/calls.h"
#include "trace/front.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* CLOSE_RANGE_CLOEXEC, which older headers lack. */
#define RANGE_CLOEXEC 4

EXPORTED int spare_close(int fd) __asm__("close");
EXPORTED int spare_close_range(unsigned first, unsigned last, int flags) __asm__("close_range");
EXPORTED void spare_closefrom(int first) __asm__("closefrom");

static int (*next_close)(int fd);
static int (*next_close_range)(unsigned first, unsigned last, int flags);
static void (*next_closefrom)(int first);

/* Not on first use, because a lookup takes the dynamic linker's lock and clears the application's dlerror. */
__attribute__((constructor)) static void find_next(void)
{
    KEEP_ERRNO;
    next_close = calls_lookup(RTLD_NEXT, "close");
    next_close_range = calls_lookup(RTLD_NEXT, "close_range");
    next_closefrom = calls_lookup(RTLD_NEXT, "closefrom");
}

UNSANITIZED static int plain_close(int fd)
{
    return next_close ? next_close(fd) : (int)syscall(SYS_close, fd);
}

static int plain_close_range(unsigned first, unsigned last, int flags)
{
    return next_close_range ? next_close_range(first, last, flags)
                            : (int)syscall(SYS_close_range, first, last, flags);
}

static int check_open(int fd)
{
    return fcntl(fd, F_GETFD) < 0 ? -1 : 0;
}

/* The descriptor is closed outside LTTng's lock, because a close may block, and may be cancelled. Asking
 * takes four system calls, which a loop over a million unused numbers is spared. */
UNSANITIZED int spare_close(int fd)
{
    const struct trace_provider *provider = trace_loaded();
    if (provider && check_open(fd) < 0)
        return -1;
    /* An application that closes what it finds in /proc expects that to succeed. */
    int error = errno;
    bool spared = provider && provider->close_unless_owned(fd, check_open) < 0;
    errno = error;
    return spared ? 0 : plain_close(fd);
}

/* False if /proc is missing, or no descriptor is free to read it with. */
static bool close_listed(unsigned first, unsigned last)
{
    int folder = open("/proc/thread-self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    _Alignas(struct dirent64) char listing[1024];
    for (ssize_t size; (size = getdents64(folder, listing, sizeof listing)) > 0;) {
        const struct dirent64 *entry;
        for (ssize_t at = 0; at < size; at += entry->d_reclen) {
            entry = (const struct dirent64 *)(listing + at);
            const char *name = listing + at + offsetof(struct dirent64, d_name);
            unsigned long fd = strtoul(name, NULL, 10);
            if (*name != '.' && fd >= first && fd <= last && (int)fd != folder)
                spare_close((int)fd);
        }
    }
    plain_close(folder);
    return true;
}

static void close_each(unsigned first, unsigned last)
{
    KEEP_ERRNO;
    struct rlimit limit;
    if (close_listed(first, last) || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    for (unsigned fd = first; fd <= last && fd < limit.rlim_cur; fd++)
        spare_close((int)fd);
}

int spare_close_range(unsigned first, unsigned last, int flags)
{
    if (!trace_loaded() || first > last || (flags & RANGE_CLOEXEC))
        return plain_close_range(first, last, flags);
    /* A range without descriptors: the kernel judges the flags, or says that it lacks the call. With
     * CLOSE_RANGE_UNSHARE it also unshares the table. */
    if (plain_close_range(INT_MAX, INT_MAX, flags) != 0)
        return -1;
    close_each(first, last);
    return 0;
}

void spare_closefrom(int first)
{
    if (!trace_loaded() && next_closefrom)
        next_closefrom(first);
    else
        close_each(first < 0 ? 0 : (unsigned)first, INT_MAX);
}

/* The exported names would lead to the C library, if that comes first. */
static int own_close(int fd) __attribute__((alias("close")));
static int own_close_range(unsigned first, unsigned last, int flags) __attribute__((alias("close_range")));
static void own_closefrom(int first) __attribute__((alias("closefrom")));

void descriptors_guard(void)
{
    static _Atomic uint64_t rebound;
    if (!trace_loaded() || rebound == rebind_loads() || objects_we_are_preloaded())
        return;
    struct rebinding list[] = {{"close", rebind_global("close"), own_close},
                               {"close_range", rebind_global("close_range"), own_close_range},
                               {"closefrom", rebind_global("closefrom"), own_closefrom}};
    if (!rebound) {
        next_close = list[0].from;
        next_close_range = list[1].from;
        next_closefrom = list[2].from;
    }
    rebound = rebind(list, COUNT_OF(list), rebound);
}
