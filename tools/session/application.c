#include "tools/session/application.h"

#include "tools/common/cli.h"
#include "tools/common/launcher.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const int watched_signals[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

static int wait_and_forward(pid_t child, const sigset_t *watched)
{
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(watched, &info);
        /* The terminal sends its keys to the whole process group, and two Ctrl-C mean more than one. */
        bool from_keyboard = (number == SIGINT || number == SIGQUIT) && info.si_code == SI_KERNEL;
        if (number > 0 && number != SIGCHLD && !from_keyboard)
            kill(child, number);
    }
    /* What killed the application may have been sent to us as well. */
    while (sigtimedwait(watched, NULL, &(struct timespec){0}) > 0)
        continue;
    return status;
}

int application_run(char **arguments, int *failure)
{
    sigset_t watched, before;
    sigemptyset(&watched);
    for (size_t i = 0; i < COUNT_OF(watched_signals); i++)
        sigaddset(&watched, watched_signals[i]);
    sigprocmask(SIG_BLOCK, &watched, &before);
    /* While SIGCHLD is ignored, the kernel keeps no exit status to wait for. */
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);

    int exec_failed[2], status = -1;
    pid_t child = pipe2(exec_failed, O_CLOEXEC) == 0 ? fork() : -1;
    if (child == 0) {
        /* SIGKILL cannot be forwarded. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &before, NULL);
        int code = launcher_exec(arguments);
        _exit(write(exec_failed[1], &code, sizeof code) == sizeof code ? EXIT_FAILURE : code);
    }
    if (child < 0) {
        *failure = cli_fail("cannot start a process: %m");
    } else {
        close(exec_failed[1]);
        status = wait_and_forward(child, &watched);
        if (read(exec_failed[0], failure, sizeof *failure) == sizeof *failure)
            status = -1;
        close(exec_failed[0]);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}

int application_pass_on(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    fflush(stdout);
    /* Our core would replace the application's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    raise(number);
    return 128 + number;
}
