/* build_many STEP...: builds programs, each with another -DVALUE, and launches none. A number builds that
 * many in a row, and `together` builds eight on as many threads at once. `pause` says so and waits for a
 * line. `link` compiles and links one. $TEST_PRELUDE goes before the source. */
#include "app.h"

#include <pthread.h>
#include <stdatomic.h>

#define THREADS 8

static struct app app;
static char *source;
static atomic_int built;
static pthread_barrier_t start;

static void build(int value)
{
    char options[32];
    snprintf(options, sizeof options, "-I. -DVALUE=%d", value);
    CHECK(clReleaseProgram(app_build(&app, source, options)));
}

static void *build_with_the_others(void *unused)
{
    pthread_barrier_wait(&start);
    build(++built);
    return NULL;
}

static void build_together(void)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        app_check(pthread_create(&threads[i], NULL, build_with_the_others, NULL), "pthread_create");
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void compile_and_link(void)
{
    cl_int status;
    cl_program object = clCreateProgramWithSource(app.context, 1, (const char **)&source, NULL, &status);
    app_check(status, "clCreateProgramWithSource");
    CHECK(clCompileProgram(object, 0, NULL, "-I. -DVALUE=0", 0, NULL, NULL, NULL, NULL));
    cl_program linked = clLinkProgram(app.context, 0, NULL, NULL, 1, &object, NULL, NULL, &status);
    app_check(status, "clLinkProgram");
    CHECK(clReleaseProgram(linked));
    CHECK(clReleaseProgram(object));
}

int main(int argc, char **argv)
{
    setbuf(stdout, NULL);
    app = app_open(0);
    if (asprintf(&source, "%s\nkernel void k(global int *out) { out[0] = VALUE; }\n",
                 getenv("TEST_PRELUDE") ?: "") < 0)
        return 1;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "pause") == 0) {
            puts("paused");
            for (int c = 0; c != '\n' && c != EOF;)
                c = getchar();
        } else if (strcmp(argv[i], "together") == 0) {
            build_together();
        } else if (strcmp(argv[i], "link") == 0) {
            compile_and_link();
        } else {
            for (long left = strtol(argv[i], NULL, 10); left > 0; left--)
                build(++built);
        }
    }
    free(source);
    if (app.queue)
        CHECK(clReleaseCommandQueue(app.queue));
    CHECK(clReleaseContext(app.context));
    return 0;
}
