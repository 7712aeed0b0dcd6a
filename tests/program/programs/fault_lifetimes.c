/* Usage: fault_lifetimes SCENARIO. Prints its steps, and among them each object's death. */
#include "probe.h"

#include <semaphore.h>

static struct app app;

static void CL_CALLBACK say_died(void *handle, void *name)
{
    printf("%s died\n", (const char *)name);
}

#define STEP(call) printf("%s = %d\n", #call, call)

static cl_program watched(cl_program program)
{
    CHECK(clSetProgramReleaseCallback(program, (void (*)(cl_program, void *))say_died, "program"));
    return program;
}

static void buffer_after_kernel(void)
{
    cl_program program = probe_build(&app, 1);
    for (int round = 0; round < 3; round++) {
        cl_kernel kernel = app_kernel(program, "probe");
        cl_mem buffer = app_buffer(&app, sizeof(cl_ulong));
        CHECK(clSetMemObjectDestructorCallback(buffer, (void (*)(cl_mem, void *))say_died, "buffer"));
        probe_launch(&app, kernel, buffer, round);
        STEP(clReleaseKernel(kernel));
        STEP(clReleaseMemObject(buffer));
    }
    STEP(clReleaseProgram(program));
}

static cl_program released_by_callback;

static void CL_CALLBACK release_program(cl_mem buffer, void *user_data)
{
    STEP(clReleaseProgram(released_by_callback));
}

/* With pinned buffers, the kernel's release runs application code that comes back into OpenCL. */
static void release_from_destructor(void)
{
    released_by_callback = watched(probe_build(&app, 1));
    cl_kernel kernel = app_kernel(released_by_callback, "probe");
    cl_mem buffer = app_buffer(&app, sizeof(cl_ulong));
    CHECK(clSetMemObjectDestructorCallback(buffer, release_program, NULL));
    probe_launch(&app, kernel, buffer, 1);
    STEP(clReleaseMemObject(buffer));
    STEP(clReleaseKernel(kernel));
}

static void program_after_kernels(void)
{
    cl_program program = watched(probe_build(&app, 1));
    probe_run(&app, program, 1);
    probe_run(&app, program, 2);
    STEP(clReleaseProgram(program));
}

static void kernel_after_program(void)
{
    cl_program program = watched(probe_build(&app, 1));
    cl_kernel kernel = app_kernel(program, "scratch");
    probe_run(&app, program, 1);
    STEP(clReleaseProgram(program));
    printf("%016llx\n", (unsigned long long)probe_run(&app, program, 2));
    STEP(clReleaseKernel(kernel));
}

static void launches_in_flight(void)
{
    cl_program program = watched(probe_build(&app, 1));
    cl_mem buffers[3];
    for (int i = 0; i < 3; i++) {
        cl_kernel kernel = app_kernel(program, "probe");
        buffers[i] = app_buffer(&app, sizeof(cl_ulong));
        STEP(clEnqueueTask(app.queue, kernel, 0, NULL, NULL));
        probe_launch(&app, kernel, buffers[i], i);
        STEP(clReleaseKernel(kernel));
    }
    for (int i = 0; i < 3; i++) {
        printf("%016llx\n", (unsigned long long)probe_read(&app, buffers[i]));
        CHECK(clReleaseMemObject(buffers[i]));
    }
    STEP(clBuildProgram(program, 0, NULL, "-cl-mad-enable", NULL, NULL));
    printf("%016llx\n", (unsigned long long)probe_run(&app, program, 1));
    STEP(clReleaseProgram(program));
}

struct finished {
    sem_t done;
    bool release;
    cl_ulong result;
};

static void CL_CALLBACK run_when_built(cl_program program, void *user_data)
{
    struct finished *finished = user_data;
    finished->result = probe_run(&app, program, 1);
    if (finished->release)
        CHECK(clReleaseProgram(program));
    sem_post(&finished->done);
}

/* The application lets go of the program at once, or in the callback, or afterwards. */
static void build_with_callback(void)
{
    for (int when = 0; when < 3; when++) {
        struct finished finished = {.release = when == 1};
        cl_program program = probe_create(&app, when);
        sem_init(&finished.done, 0, 0);
        CHECK(clBuildProgram(program, 0, NULL, NULL, run_when_built, &finished));
        if (when == 0)
            CHECK(clReleaseProgram(program));
        sem_wait(&finished.done);
        CHECK(clUnloadPlatformCompiler(app.platform));
        printf("%016llx, more callbacks: %d\n", (unsigned long long)finished.result,
               !sem_trywait(&finished.done));
        if (when == 2)
            CHECK(clReleaseProgram(program));
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenarios[] = {
        {"buffer-after-kernel", buffer_after_kernel},
        {"release-from-destructor", release_from_destructor},
        {"program-after-kernels", program_after_kernels},
        {"kernel-after-program", kernel_after_program},
        {"launches-in-flight", launches_in_flight},
        {"build-with-callback", build_with_callback},
    };
    for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) != 0)
            continue;
        app = app_open(0);
        CHECK(clSetContextDestructorCallback(app.context, (void (*)(cl_context, void *))say_died, "context"));
        scenarios[i].play();
        app_close(&app);
        puts("closed");
        return 0;
    }
    return 2;
}
