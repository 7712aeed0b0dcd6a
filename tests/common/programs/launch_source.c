/* launch_source SOURCE OPTIONS [STEP...]: builds a source whose kernel `k` takes one buffer, then does each
 * step: a number launches with that local size and prints the first int; the words are below. */
#include "app.h"
#include "settle.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t child_signals;

static void count_signal(int number)
{
    child_signals++;
}

/* Threads are allowed, as in most sandboxes. clone3's flags cannot be seen, and glibc does without it. */
static void forbid_new_processes(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone3, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, CLONE_THREAD, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    app_check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
    app_check(
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof rules / sizeof *rules, rules}),
        "seccomp");
}

/* As Mesa does, on a thread that stays. */
static void *write_cache_file(void *path)
{
    prctl(PR_SET_NAME, "test:disk$0");
    FILE *file = fopen(path, "we");
    app_check(!file || fputs("machine code", file) < 0 || fclose(file), path);
    pause();
    return NULL;
}

static void launch(const struct app *app, cl_program program, size_t local)
{
    cl_kernel kernel = app_kernel(program, "k");
    cl_mem out = app_buffer(app, sizeof(int));
    int value = 0;
    CHECK(clSetKernelArg(kernel, 0, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(app->queue, kernel, 1, NULL, &local, &local, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(app->queue, out, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    printf("%d\n", value);
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseMemObject(out));
}

int main(int argc, char **argv)
{
    setbuf(stdout, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, getenv("TEST_SUBREAPER") != NULL);
    struct app app = app_open(0);
    /* Open at the miss, without close-on-exec: the worker must not keep it. */
    int pipe_ends[2];
    app_check(pipe2(pipe_ends, O_NONBLOCK), "pipe2");
    signal(SIGCHLD, count_signal);
    if (getenv("TEST_SANDBOX"))
        forbid_new_processes();
    cl_program program = (getenv("TEST_LINK") ? app_compile_and_link : app_build)(&app, argv[1], argv[2]);
    for (int i = 3; i < argc; i++) {
        if (strcmp(argv[i], "pause") == 0) {
            puts("paused");
            getchar();
        } else if (strcmp(argv[i], "crash") == 0) {
            raise(SIGKILL);
        } else if (strcmp(argv[i], "trap") == 0) {
            /* Process 1 cannot send itself a deadly signal, but the kernel can. */
            signal(SIGILL, SIG_DFL);
            signal(SIGTRAP, SIG_DFL);
            __builtin_trap();
        } else if (strcmp(argv[i], "binary") == 0) {
            size_t size;
            CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
            printf("%d\n", size > 0);
        } else if (strncmp(argv[i], "cache-file=", 11) == 0) {
            pthread_t thread;
            app_check(pthread_create(&thread, NULL, write_cache_file, argv[i] + 11), "pthread_create");
            while (access(argv[i] + 11, F_OK) != 0)
                usleep(1000);
            settle();
        } else if (strcmp(argv[i], "settle") == 0) {
            settle();
        } else if (strcmp(argv[i], "_exit") == 0) {
            _exit(0);
        } else if (strcmp(argv[i], "exec") == 0) {
            execlp("true", "true", NULL);
        } else if (strcmp(argv[i], "children") == 0) {
            char byte;
            close(pipe_ends[1]);
            bool childless = waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD;
            printf("childless %d, signals %d, pipe closed %d\n", childless, child_signals,
                   read(pipe_ends[0], &byte, 1) == 0);
        } else {
            launch(&app, program, strtoul(argv[i], NULL, 10));
        }
    }
    CHECK(clReleaseProgram(program));
    app_close(&app);
    return 0;
}
