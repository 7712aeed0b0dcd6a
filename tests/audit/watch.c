/* Preloaded, this appends a line to $TEST_WATCH for each variable that the process asks for, each file that
 * it opens to read, and each program that it starts. */
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static char *value_of(const char *name)
{
    size_t length = strlen(name);
    for (char **slot = environ; slot && *slot; slot++) {
        if (strncmp(*slot, name, length) == 0 && (*slot)[length] == '=')
            return *slot + length + 1;
    }
    return NULL;
}

static void note(const char *kind, const char *what)
{
    int saved = errno;
    const char *texts[] = {program_invocation_short_name, "\t", kind, "\t", what, "\n"};
    struct iovec parts[sizeof texts / sizeof *texts];
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        parts[i] = (struct iovec){(char *)texts[i], strlen(texts[i])};
    long fd = syscall(SYS_openat, AT_FDCWD, value_of("TEST_WATCH"), O_WRONLY | O_APPEND | O_CREAT, 0600);
    syscall(SYS_writev, fd, parts, sizeof parts / sizeof *parts);
    syscall(SYS_close, fd);
    errno = saved;
}

__attribute__((constructor)) static void note_start(void)
{
    note("program", program_invocation_short_name);
}

char *getenv(const char *name)
{
    note("variable", name);
    return value_of(name);
}

/* A file that is not there counts too: on another machine it may be. */
static void note_open(const char *path, int fd)
{
    struct stat status;
    if (fd < 0 || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)))
        note(fd < 0 ? "absent" : "file", path);
}

int openat(int folder, const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    int fd = (int)syscall(SYS_openat, folder, path, flags, mode);
    if (!(flags & (O_WRONLY | O_CREAT | O_DIRECTORY)))
        note_open(path, fd);
    return fd;
}

int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return openat(AT_FDCWD, path, flags, mode);
}

/* What open becomes in a library that was built with _FORTIFY_SOURCE. */
int __open_2(const char *path, int flags);
int __open_2(const char *path, int flags)
{
    return openat(AT_FDCWD, path, flags, 0);
}

FILE *fopen(const char *path, const char *mode)
{
    FILE *(*next)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
    FILE *file = next(path, mode);
    if (path && *mode == 'r')
        note_open(path, file ? fileno(file) : -1);
    return file;
}

/* The other names of these functions. */
__asm__(".globl secure_getenv, openat64, open64, __open64_2, fopen64\n"
        "secure_getenv = getenv\n"
        "openat64 = openat\n"
        "open64 = open\n"
        "__open64_2 = __open_2\n"
        "fopen64 = fopen\n");
