/* launch_source SOURCE OPTIONS [STEP...]: builds a source whose kernel `k` takes one buffer, then does each
 * step: a number launches with that local size and prints the first int; the words are below. */
#include "app.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t child_signals;

static void count_signal(int number)
{
    child_signals++;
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
    cl_program program = app_build(&app, argv[1], argv[2]);
    for (int i = 3; i < argc; i++) {
        if (strcmp(argv[i], "pause") == 0) {
            puts("paused");
            getchar();
        } else if (strcmp(argv[i], "crash") == 0) {
            raise(SIGKILL);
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
