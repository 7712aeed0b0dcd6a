/* trace_unruly SCENARIO: does to its process what daemons do, and what LTTng does not expect. */
#include "tests/common/programs/app.h"

#include "base/clock.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_FILES 100

static struct app app;
static cl_kernel kernel;
static atomic_bool stopping;

static void launch(int times)
{
    for (int i = 0; i < times; i++)
        CHECK(clEnqueueNDRangeKernel(app.queue, kernel, 1, NULL, (size_t[]){1}, NULL, 0, NULL, NULL));
    CHECK(clFinish(app.queue));
}

static void *keep_launching(void *unused)
{
    while (!stopping) {
        launch(5);
        close(dup(STDERR_FILENO));
        clock_sleep(100 * MICROSECOND);
    }
    return NULL;
}

static void expect_success(pid_t child)
{
    int status = -1;
    waitpid(child, &status, 0);
    app_check(status, "a child");
}

/* Children that call OpenCL, close descriptors, fork again and run exit handlers, while a thread emits. */
static void forks(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, keep_launching, NULL);
    for (int i = 0; i < 300; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            clFinish(NULL);
            closefrom(3);
            pid_t grandchild = i % 10 == 0 ? fork() : 0;
            if (grandchild)
                expect_success(grandchild);
            exit(0);
        }
        expect_success(child);
    }
    stopping = true;
    pthread_join(thread, NULL);
}

/* As Python's subprocess does. */
static void spawn(void)
{
    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (child == 0) {
        close_range(3, ~0u, 0); /* NOLINT(clang-analyzer-unix.Vfork) */
        execl("/bin/true", "true", NULL);
        _exit(1);
    }
    expect_success(child);
}

/* The parent ends, and the child lives until its input does. */
static void background(void)
{
    if (fork() == 0) {
        while (getchar() != EOF)
            continue;
        exit(0);
    }
}

static void close_everything(const char *how)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    int low = dup(STDERR_FILENO), high = dup2(STDERR_FILENO, 1000);
    if (strcmp(how, "close_range") == 0)
        CHECK(close_range(3, ~0u, 0));
    else if (strcmp(how, "closefrom") == 0)
        closefrom(3);
    else
        for (int fd = 3; fd < 1024; fd++)
            app_check(fcntl(fd, F_GETFD) >= 0 ? close(fd) : close(fd) + 1, "close");
    app_check(fcntl(low, F_GETFD) != -1 || fcntl(high, F_GETFD) != -1, "closing our own");
}

/* Enough launches to fill sub-buffers, each of which makes LTTng write to a descriptor. */
static void reuse_descriptors(const char *how)
{
    int files[OWN_FILES];
    close_everything(how);
    for (int i = 0; i < OWN_FILES; i++)
        files[i] = open("own-file", O_WRONLY | O_CREAT | O_APPEND, 0600);
    launch(10000);
    for (int i = 0; i < OWN_FILES; i++) {
        struct stat status = {0};
        app_check(fstat(files[i], &status) != 0 || status.st_size != 0, "keeping our file open and empty");
    }
}

int main(int argc, char **argv)
{
    app = app_open(0);
    kernel = app_kernel(app_build(&app, "kernel void k(void) {}", NULL), "k");
    launch(1);
    if (strcmp(argv[1], "forks") == 0)
        forks();
    else if (strcmp(argv[1], "spawn") == 0)
        spawn();
    else if (strcmp(argv[1], "background") == 0)
        background();
    else
        reuse_descriptors(argv[1]);
    launch(1);
    printf("%d\n", getpid());
    return 0;
}
