#include "jobs/spawn.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/process.h"
#include "base/sandbox.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define STACK_SIZE ((size_t)64 << 10)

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
    pid_t application;
    bool stay;
    bool exec_failed;
    int progress;
};

/* Without close_range only the open descriptors are closed, since the limit on them may be a billion. */
UNSANITIZED static void close_from(long first)
{
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
    /* This frees a number for the listing, even if all were taken. */
    syscall(SYS_close, first);
    long folder = syscall(SYS_openat, AT_FDCWD, "/proc/self/fd", O_RDONLY | O_DIRECTORY);
    _Alignas(struct dirent64) char listing[1024];
    for (long size; (size = syscall(SYS_getdents64, folder, listing, sizeof listing)) > 0;) {
        for (long at = 0; at < size; at += ((struct dirent64 *)(listing + at))->d_reclen) {
            const char *digit = listing + at + offsetof(struct dirent64, d_name);
            long fd = 0;
            for (; *digit >= '0' && *digit <= '9'; digit++)
                fd = fd * 10 + *digit - '0';
            if (fd > first && fd != folder)
                syscall(SYS_close, fd);
        }
    }
    syscall(SYS_close, folder);
}

/* Signals stay blocked across the exec, so none of the application's handlers can run here. */
UNSANITIZED static int run_program(void *argument)
{
    struct plan *plan = argument;
    syscall(SYS_setsid);
    syscall(SYS_dup3, plan->fd, SPAWN_FD, 0);
    syscall(SYS_fcntl, SPAWN_FD, F_SETFD, 0);
    close_from(SPAWN_FD + 1);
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
        process_clone(run_program, plan->program_stack + STACK_SIZE, CLONE_VM | CLONE_VFORK | SIGCHLD, plan);
    bool stay = plan->stay && program > 0;
    if (stay) {
        close_from(0);
        syscall(SYS_chdir, "/");
    }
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

bool spawn_detached(char *const argv[], char *const environment[], int fd)
{
    errno = ENOTSUP;
    if (is_under_valgrind() || !sandbox_allows_extras())
        return false;
    /* Shared, for qemu-user, where the children are forks. */
    struct plan *plan =
        mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (plan == MAP_FAILED)
        return false;
    plan->argv = argv;
    plan->environment = environment;
    plan->fd = fd;
    plan->application = getpid();
    plan->stay = adopts_orphans();

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int middle = process_clone(run_middle, plan->middle_stack + STACK_SIZE,
                               CLONE_VM | (plan->stay ? 0 : CLONE_VFORK), plan);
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
