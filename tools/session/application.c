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

/* A signal does not say whether it was sent to us alone or to our process group, in which case the
 * application has it already. The witness is an idle process in the group, which gets only the second kind.
 * Linux signals a group's newest process first, so the witness has its signal before we do. */
struct witness {
    pid_t pid;
    int questions[2];
    int answers[2];
};

/* Answers each signal's number with that number if the signal has come, and else with -1. */
static void bear_witness(const struct witness *witness)
{
    /* Under our name it would also get what `killall clshim` sends. */
    prctl(PR_SET_NAME, "signal-witness");
    close(witness->questions[1]);
    for (int number; read(witness->questions[0], &number, sizeof number) == sizeof number;) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, number);
        number = sigtimedwait(&asked, NULL, &(struct timespec){0});
        if (write(witness->answers[1], &number, sizeof number) != sizeof number)
            return;
    }
}

/* The watched signals must be blocked. */
static struct witness start_witness(void)
{
    struct witness witness = {-1, {-1, -1}, {-1, -1}};
    if (pipe2(witness.questions, O_CLOEXEC) == 0 && pipe2(witness.answers, O_CLOEXEC) == 0)
        witness.pid = fork();
    if (witness.pid == 0) {
        bear_witness(&witness);
        _exit(EXIT_SUCCESS);
    }
    close(witness.answers[1]);
    return witness;
}

static void end_witness(const struct witness *witness)
{
    if (witness->pid > 0 && kill(witness->pid, SIGKILL) == 0)
        waitpid(witness->pid, NULL, 0);
    close(witness->questions[0]);
    close(witness->questions[1]);
    close(witness->answers[0]);
}

static bool came_to_group(const struct witness *witness, int number)
{
    int answer;
    /* It may have been stopped with the group, and not continued with us. */
    return witness->pid > 0 && kill(witness->pid, SIGCONT) == 0 &&
           write(witness->questions[1], &number, sizeof number) == sizeof number &&
           read(witness->answers[0], &answer, sizeof answer) == sizeof answer && answer == number;
}

static int wait_and_forward(pid_t child, const sigset_t *watched)
{
    struct witness witness = start_witness();
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        int number = sigwaitinfo(watched, NULL);
        if (number > 0 && number != SIGCHLD &&
            !(came_to_group(&witness, number) && getpgid(child) == getpgrp()))
            kill(child, number);
    }
    end_witness(&witness);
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
