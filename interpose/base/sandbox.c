/* A filter cannot be read, so the extras are tried in a child process that may die of them. But a filter may
 * also kill for making that child. So it is made only under filters that came from outside the application,
 * such as a container's, which are written for programs that start others. */
#include "base/sandbox.h"

#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/settings.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRIAL_STACK_SIZE ((size_t)64 << 10)
/* A status file lists the user's groups, of which there may be thousands. */
#define STATUS_MAX_SIZE ((size_t)1 << 20)

struct filters {
    long count; /* -1 if unknown */
    long parent;
    bool by_privilege; /* only a privileged process can have installed them */
};

static long inherited, at_start = LONG_MAX;
/* The numbers of filters under which the trial was survived, and was not. */
static atomic_long survived, fatal;

static long number_after(const char *text, const char *label, long otherwise)
{
    const char *line = strstr(text, label);
    return line ? strtol(line + strlen(label), NULL, 10) : otherwise;
}

static struct filters read_filters(const char *path)
{
    struct buffer text = {0};
    struct stat status;
    struct filters filters = {.count = -1};
    int fd = files_open(path, O_RDONLY, 0, &status);
    bool more = fd >= 0;
    for (size_t size = 0; more && size < STATUS_MAX_SIZE; size = text.size)
        more = files_read_rest(fd, PATH_MAX, &text) && text.size == size + PATH_MAX;
    if (fd >= 0)
        close(fd);
    if (text.size && !text.failed) {
        filters.parent = number_after(text.data, "\nPPid:", -1);
        filters.by_privilege = !number_after(text.data, "\nNoNewPrivs:", 1);
        /* Linux before 5.9 gives no count. An application that adds a filter sets NoNewPrivs first. */
        long estimate = number_after(text.data, "\nSeccomp:", 0) ? 2 - filters.by_privilege : 0;
        filters.count = number_after(text.data, "\nSeccomp_filters:", estimate);
    }
    buffer_free(&text);
    return filters;
}

static struct filters own_filters(void)
{
    return read_filters("/proc/thread-self/status");
}

void sandbox_note_inherited(void)
{
    inherited = own_filters().count;
}

void sandbox_note_start(void)
{
    if (at_start == LONG_MAX)
        at_start = own_filters().count;
}

static bool came_from_outside(struct filters own)
{
    if (own.count > at_start)
        return false;
    if (own.count == inherited)
        return true;
    /* A container's runtime starts a process with no parent in sight, under one filter of its own. */
    if (own.parent == 0)
        return own.count == 1 || own.by_privilege;
    FILES_PATH(path);
    return files_path(path, "/proc/%ld/status", own.parent) && read_filters(path).count == own.count;
}

/* Only dying counts, so most arguments are wrong on purpose. The child may share the application's memory, so
 * it makes only bare system calls. */
UNSANITIZED static int make_extra_calls(void *unused)
{
    static const long calls[][4] = {
        {SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK},
        {SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK},
        {SYS_bind, -1},
        {SYS_listen, -1},
        {SYS_connect, -1},
        {SYS_getsockopt, -1, SOL_SOCKET, SO_PEERCRED},
        {SYS_sendto, -1},
        {SYS_sendmsg, -1},
        {SYS_recvfrom, -1},
        {SYS_shutdown, -1, SHUT_WR},
#ifdef SYS_poll
        {SYS_poll},
#endif
        {SYS_ppoll, 0, -1},
        {SYS_inotify_init1, IN_NONBLOCK | IN_CLOEXEC},
        {SYS_inotify_add_watch, -1},
        {SYS_statfs},
        {SYS_utimensat, -1},
        {SYS_fchown, -1},
        {SYS_linkat, -1, 0, -1},
        {SYS_prctl, PR_GET_CHILD_SUBREAPER},
        {SYS_getppid},
        {SYS_setsid},
        {SYS_dup3, -1, -1},
        {SYS_close_range, INT_MAX, INT_MAX},
        {SYS_pidfd_open, -1},
        {SYS_chdir},
        {SYS_execve},
    };
    /* A limit of one byte keeps a core from being written, even to a pipe. */
    static const struct rlimit no_core = {1, 1};
    syscall(SYS_prlimit64, 0, RLIMIT_CORE, &no_core, NULL);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        syscall(calls[i][0], calls[i][1], calls[i][2], calls[i][3], 0L, 0L, 0L);
    return 0;
}

/* Sharing memory spares a copy of the page tables. Before Linux 5.16, a filter's kill ends all who share. */
static bool may_share_memory(void)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, "5.16") >= 0;
}

/* The child raises no SIGCHLD, and the application's own waits do not see it. */
static bool survives_trial(void)
{
    NO_CANCELLATION;
    char *stack = malloc(TRIAL_STACK_SIZE);
    if (!stack)
        return false;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int child = process_clone(make_extra_calls, stack + TRIAL_STACK_SIZE,
                              may_share_memory() ? CLONE_VM | CLONE_VFORK : 0, NULL);
    int status = -1;
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    free(stack);
    return status == 0;
}

bool sandbox_allows_extras(void)
{
    KEEP_ERRNO;
    struct filters own = own_filters();
    if (own.count == 0 || own.count == survived)
        return true;
    if (own.count == fatal)
        return false;
    bool allowed = own.count > 0 && settings.jobs != 0 && came_from_outside(own) && survives_trial();
    *(allowed ? &survived : &fatal) = own.count;
    log_note("sandbox: %s", allowed
                                ? "the seccomp filter kills for none of our calls"
                                : "no socket, inotify or new process, in case a seccomp filter kills for it");
    return allowed;
}
