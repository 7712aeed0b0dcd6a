#include "jobs/spawn.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define STACK_SIZE ((size_t)64 << 10)

/* clone under its other name, which sanitizers do not mistake for a fork. */
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

enum progress {
    STARTING,
    STARTED,
    FAILED,
};

/* Both children share the application's memory, so they make only bare system calls: any library function
 * might be interposed, or take a lock that another thread holds. */
struct plan {
    _Alignas(16) char middle_stack[STACK_SIZE];
    _Alignas(16) char program_stack[STACK_SIZE];
    char *const *argv;
    char *const *environment;
    int fd;
    long fd_limit;
    pid_t application;
    bool stay;
    bool exec_failed;
    int progress;
};

UNSANITIZED static void close_from(const struct plan *plan, long first)
{
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
    for (long fd = first; fd < plan->fd_limit; fd++)
        syscall(SYS_close, fd);
}

/* Signals stay blocked across the exec, so none of the application's handlers can run here. */
UNSANITIZED static int run_program(void *argument)
{
    struct plan *plan = argument;
    syscall(SYS_setsid);
    syscall(SYS_dup3, plan->fd, SPAWN_FD, 0);
    syscall(SYS_fcntl, SPAWN_FD, F_SETFD, 0);
    close_from(plan, SPAWN_FD + 1);
    for (long fd = 0; fd < SPAWN_FD; fd++) {
        syscall(SYS_close, fd);
        syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
    }
    syscall(SYS_execve, plan->argv[0], plan->argv, plan->environment);
    plan->exec_failed = true;
    return 127;
}

/* exec gives a process SIGCHLD as its exit signal, so a middle process that never execs stands between. */
UNSANITIZED static int run_middle(void *argument)
{
    struct plan *plan = argument;
    int program =
        __clone(run_program, plan->program_stack + STACK_SIZE, CLONE_VM | CLONE_VFORK | SIGCHLD, plan);
    bool stay = plan->stay && program > 0;
    if (stay)
        close_from(plan, 0);
    struct pollfd application = {stay ? (int)syscall(SYS_pidfd_open, plan->application, 0) : -1, POLLIN, 0};
    /* If the application ignores SIGCHLD, the wait below would fail and write another thread's errno. */
    static const long default_action[4];
    syscall(SYS_rt_sigaction, SIGCHLD, default_action, NULL, sizeof(long));
    __atomic_store_n(&plan->progress, program > 0 && !plan->exec_failed ? STARTED : FAILED, __ATOMIC_RELEASE);
    /* We keep the application's memory and executable alive, so we must not outlast it. */
    if (application.fd >= 0)
        syscall(SYS_ppoll, &application, 1, NULL, NULL, 0);
    else if (stay)
        syscall(SYS_wait4, program, NULL, 0, NULL);
    return 0;
}

/* An orphan would be handed to such a process, which would then see it in wait. */
static bool adopts_orphans(void)
{
    int subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &subreaper);
    return subreaper || getpid() == 1;
}

/* valgrind aborts at a process that shares memory. It also shows the driver another processor than the worker
 * would see. */
static bool is_under_valgrind(void)
{
    const char *preloads = environment_get("LD_PRELOAD");
    return preloads && strstr(preloads, "/vgpreload_core-");
}

/* Linux before 5.9 tells only whether there are any. */
static long count_seccomp_filters(void)
{
    FILES_PATH(text);
    int fd = text ? open("/proc/thread-self/status", O_RDONLY | O_CLOEXEC) : -1;
    ssize_t size = fd >= 0 ? read(fd, text, PATH_MAX - 1) : -1;
    if (fd >= 0)
        close(fd);
    if (size <= 0)
        return 0;
    text[size] = '\0';
    const char *line = strstr(text, "\nSeccomp_filters:") ?: strstr(text, "\nSeccomp:");
    return line ? strtol(strchr(line, ':') + 1, NULL, 10) : 0;
}

static long filters_at_start;

void spawn_note_filters(void)
{
    filters_at_start = count_seccomp_filters();
}

bool spawn_detached(char *const argv[], char *const environment[], int fd)
{
    errno = ENOTSUP;
    if (is_under_valgrind() || count_seccomp_filters() > filters_at_start)
        return false;
    struct plan *plan =
        mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (plan == MAP_FAILED)
        return false;
    plan->argv = argv;
    plan->environment = environment;
    plan->fd = fd;
    plan->fd_limit = sysconf(_SC_OPEN_MAX);
    plan->application = getpid();
    plan->stay = adopts_orphans();

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int middle =
        __clone(run_middle, plan->middle_stack + STACK_SIZE, CLONE_VM | (plan->stay ? 0 : CLONE_VFORK), plan);
    /* qemu-user can only fork. The plan is in shared memory for its sake, and there SIGCHLD cannot be helped.
     */
    if (middle < 0 && errno == EINVAL)
        middle = __clone(run_middle, plan->middle_stack + STACK_SIZE, SIGCHLD, plan);
    bool gone = middle <= 0;
    while (!gone && __atomic_load_n(&plan->progress, __ATOMIC_ACQUIRE) == STARTING) {
        gone = waitpid(middle, NULL, __WALL | WNOHANG) != 0;
        clock_sleep(50 * MICROSECOND);
    }
    bool started = __atomic_load_n(&plan->progress, __ATOMIC_ACQUIRE) == STARTED;
    bool staying = !gone && started && plan->stay;
    if (!gone && !staying)
        waitpid(middle, NULL, __WALL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!staying)
        munmap(plan, sizeof *plan);
    return started;
}
