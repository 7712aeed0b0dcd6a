/* Usage: fault_memory kernels|programs|contexts COUNT. Prints the bytes in use, on the heap and resident,
 * after a fifth of the rounds and after all of them. */
#include "probe.h"

#include <malloc.h>
#include <unistd.h>

static void measure(void)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file || !fgets(line, sizeof line, file))
        exit(1);
    fclose(file);
    struct mallinfo2 heap = mallinfo2();
    printf("%zu %ld\n", heap.uordblks + heap.hblkhd, strtol(strchr(line, ' '), NULL, 10) * getpagesize());
}

static void use_program(const struct app *app, long number)
{
    cl_program program = probe_build(app, number);
    probe_run(app, program, 1);
    CHECK(clReleaseProgram(program));
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long count = strtol(argv[2], NULL, 10);
    struct app app = app_open(0);
    cl_program program = probe_build(&app, 0);
    for (long round = 1; round <= count; round++) {
        if (!strcmp(argv[1], "kernels")) {
            probe_run(&app, program, (cl_int)round);
        } else if (!strcmp(argv[1], "programs")) {
            use_program(&app, round);
        } else {
            struct app other = app_open(0);
            use_program(&other, 0);
            app_close(&other);
        }
        if (round == count / 5 || round == count)
            measure();
    }
    CHECK(clReleaseProgram(program));
    app_close(&app);
    return 0;
}
