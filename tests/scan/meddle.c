/* Preloaded beside the fake driver, this makes things happen at exact moments. Each variable is optional.
 *
 * While the driver opens a header:
 *   TEST_RAW_CHDIR    the process is in this folder, by a system call that no wrapper sees
 *   TEST_SWAP_DIGIT   this file starts with "#define VALUE 2", and afterwards with "#define VALUE 1" again
 *   TEST_RUN          this command is run
 *   TEST_OPEN         this library is opened; with TEST_CLOSE it is closed again
 * As the driver starts:
 *   TEST_OPEN_EARLY   this library is opened
 *   TEST_SANDBOX      a seccomp filter begins to kill for inotify, statfs and poll
 * Always:
 *   TEST_SECONDS      files have times in whole seconds, all the same: this number, or "now" for the present.
 *                     With "own", each keeps the second of its own time
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define KILL_FOR(number)                                                                                     \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)

static void require(int condition)
{
    if (!condition)
        abort();
}

static void enter_sandbox(void)
{
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                  KILL_FOR(SYS_inotify_init1),
                                  KILL_FOR(SYS_inotify_add_watch),
                                  KILL_FOR(SYS_statfs),
#ifdef SYS_poll
                                  KILL_FOR(SYS_poll),
#endif
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                  &(struct sock_fprog){sizeof rules / sizeof *rules, rules}) == 0);
}

char *getenv(const char *name)
{
    if (strcmp(name, "FAKE_PLATFORM_NAME") == 0) {
        const char *library = secure_getenv("TEST_OPEN_EARLY");
        require(!library || dlopen(library, RTLD_NOW));
        if (secure_getenv("TEST_SANDBOX"))
            enter_sandbox();
    }
    size_t size = strlen(name);
    for (char **slot = environ; slot && *slot; slot++) {
        if (strncmp(*slot, name, size) == 0 && (*slot)[size] == '=')
            return *slot + size + 1;
    }
    return NULL;
}

static void put_digit(const char *path, const char *digit)
{
    int fd = open(path, O_WRONLY);
    require(pwrite(fd, digit, 1, strlen("#define VALUE ")) == 1);
    close(fd);
}

FILE *fopen(const char *path, const char *mode)
{
    FILE *(*next)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
    if (!strstr(path, "v.h"))
        return next(path, mode);
    const char *elsewhere = getenv("TEST_RAW_CHDIR"), *swapped = getenv("TEST_SWAP_DIGIT");
    const char *command = getenv("TEST_RUN"), *library = getenv("TEST_OPEN");
    int here = open(".", O_RDONLY);
    require(!command || system(command) == 0); // NOLINT(cert-env33-c)
    void *opened = library ? dlopen(library, RTLD_NOW) : NULL;
    if (opened && getenv("TEST_CLOSE"))
        dlclose(opened);
    require(!elsewhere || syscall(SYS_chdir, elsewhere) == 0);
    if (swapped)
        put_digit(swapped, "2");
    FILE *file = next(path, mode);
    if (file)
        ungetc(getc(file), file);
    if (swapped)
        put_digit(swapped, "1");
    syscall(SYS_fchdir, here);
    close(here);
    return file;
}

static int describe(int folder, const char *path, struct stat *status, int flags)
{
    static time_t now;
    const char *second = getenv("TEST_SECONDS");
    now = now ? now : time(NULL);
    int result = fstatat(folder, path, status, flags);
    /* The driver's libraries are larger, and must not look as if they had just been replaced. */
    if (result != 0 || !second || (!S_ISDIR(status->st_mode) && status->st_size >= 100))
        return result;
    if (*second == 'o')
        status->st_ctim.tv_nsec = status->st_mtim.tv_nsec = 0;
    else
        status->st_ctim = status->st_mtim =
            (struct timespec){*second == 'n' ? now : strtol(second, NULL, 10), 0};
    return result;
}

int stat(const char *path, struct stat *status)
{
    return describe(AT_FDCWD, path, status, 0);
}

int lstat(const char *path, struct stat *status)
{
    return describe(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

int fstat(int fd, struct stat *status)
{
    return describe(fd, "", status, AT_EMPTY_PATH);
}
