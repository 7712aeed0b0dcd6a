/* trace_calls NAME COUNT [fork|fork-to-build]: launches the kernel NAME and prints "done", and again for each
 * line of its input. With "fork" a child does so too. It reads no result, so that it runs on the fake driver.
 */
#include "tests/common/programs/app.h"

#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char source[256];
    snprintf(source, sizeof source, "kernel void %s() {}", argv[1]);
    struct app app = app_open(0);
    cl_kernel kernel = app_kernel(app_build(&app, source, NULL), argv[1]);
    pid_t child = argc > 3 ? fork() : -1;
    if (child > 0)
        wait(NULL);
    if (child == 0 && strcmp(argv[3], "fork-to-build") == 0) {
        app_build(&app, source, NULL);
        _exit(0);
    }
    do {
        for (int i = atoi(argv[2]); i > 0; i--)
            CHECK(clEnqueueNDRangeKernel(app.queue, kernel, 1, NULL, (size_t[]){1}, NULL, 0, NULL, NULL));
        CHECK(clFinish(app.queue));
        puts("done");
        fflush(stdout);
    } while (getchar() != EOF);
    return 0;
}
