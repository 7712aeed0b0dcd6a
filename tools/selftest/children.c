#include "tools/selftest/children.h"

#include "base/clock.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* A process that is stuck inside a GPU's kernel driver outlives even SIGKILL. */
#define KILL_PATIENCE (5 * SECOND)

static sigset_t awaited, original_mask;
static void (*clean_up_after_signal)(void);

static _Noreturn void die_of(int number)
{
    signal(number, SIG_DFL);
    raise(number);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    _exit(128 + number);
}

/* A signal that the user has us ignore, as nohup does, stays ignored. */
static void block_signals(void)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    sigemptyset(&awaited);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction action;
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&awaited, endings[i]);
    }
    signal(SIGCHLD, SIG_DFL);
    sigaddset(&awaited, SIGCHLD);
    sigprocmask(SIG_BLOCK, &awaited, &original_mask);
}

static _Noreturn void follow(pid_t successor)
{
    int status;
    while (waitpid(successor, &status, WNOHANG) != successor) {
        int number = sigwaitinfo(&awaited, NULL);
        if (number > 0 && number != SIGCHLD)
            kill(successor, number);
    }
    if (WIFSIGNALED(status))
        die_of(WTERMSIG(status));
    _exit(WEXITSTATUS(status));
}

/* The caller's process may have children that are not ours to end, such as a shell's >(tee log). */
bool children_start(void (*clean_up)(void))
{
    clean_up_after_signal = clean_up;
    block_signals();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    fflush(NULL);
    pid_t successor = fork();
    if (successor > 0)
        follow(successor);
    if (successor < 0)
        return false;
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return true;
}

/* waitpid succeeds only for our own children, whose numbers nobody else can have until we reap them. */
static void kill_if_child(const char *path, const char *name, void *unused)
{
    pid_t process = (pid_t)strtol(name, NULL, 10);
    if (process > 0 && waitpid(process, NULL, WNOHANG | __WALL) == 0)
        kill(process, SIGKILL);
}

/* Each death hands that child's own children to us, for the next round. */
void children_end_all(void)
{
    uint64_t deadline = clock_now() + KILL_PATIENCE;
    while (waitpid(-1, NULL, WNOHANG | __WALL) >= 0 && clock_now() < deadline) {
        files_each("/proc", kill_if_child, NULL);
        clock_sleep(2 * MILLISECOND);
    }
}

static _Noreturn void become(char *const argv[], char *const environment[], const char *output,
                             bool errors_too)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    int file = open(output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    /* In a session of its own, so that Ctrl-C is not taken for a crash. */
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
    if (dup2(nothing, STDIN_FILENO) >= 0 && dup2(file, STDOUT_FILENO) >= 0 &&
        dup2(errors_too ? file : nothing, STDERR_FILENO) >= 0)
        execve(argv[0], argv, environment);
    perror(argv[0]);
    _exit(127);
}

/* False once the deadline has passed. */
static bool await_signal(uint64_t deadline)
{
    uint64_t now = clock_now(), left = deadline > now ? deadline - now : 0;
    int number = sigtimedwait(&awaited, NULL, &(struct timespec){left / SECOND, left % SECOND});
    if (number > 0 && number != SIGCHLD) {
        children_end_all();
        clean_up_after_signal();
        die_of(number);
    }
    return left > 0;
}

char *children_run(char *const argv[], char *const environment[], const char *output, bool errors_too,
                   uint64_t patience)
{
    pid_t child = fork();
    if (child == 0)
        become(argv, environment, output, errors_too);
    if (child < 0)
        return g_strdup_printf("not started (%s)", strerror(errno));
    int status;
    uint64_t deadline = clock_now() + patience;
    for (;;) {
        bool in_time = await_signal(deadline);
        if (waitpid(child, &status, WNOHANG) == child)
            break;
        if (!in_time) {
            children_end_all();
            return g_strdup_printf("hung (stopped after %.3g s)", (double)patience / SECOND);
        }
    }
    if (WIFSIGNALED(status))
        return g_strdup_printf("crashed (%s)", strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status) ? g_strdup_printf("exit status %d", WEXITSTATUS(status)) : NULL;
}
