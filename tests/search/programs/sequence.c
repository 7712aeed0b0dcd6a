/* Makes the calls that the search sends it, one line at a time, and answers each line with one of its own.
 *
 * A line is one or two lanes with "|" between them, which run in a thread each. A lane is calls with ";"
 * between them. The answer has the same form, with each call's status and, for a launch, its output.
 * P and Q are numbers of programs, and DEVICES has a bit for each device.
 *
 *     source P FILE                 il P FILE                     constant P VALUE
 *     build P DEVICES OPTIONS...    compile P DEVICES OPTIONS...  link P DEVICES Q...
 *     reload P DEVICES Q            run P DEVICES SIZE            release P
 *     swap READS FILE NEW           renames NEW to FILE once the other lane has read FILE that often
 *     settle                        lets the driver finish writing its cache */
#include "tests/common/programs/app.h"
#include "tests/common/programs/settle.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/inotify.h>

#define MOST_DEVICES 2
#define OUTPUTS 8

static cl_context context;
static cl_uint device_count;
static cl_device_id devices[MOST_DEVICES];
static cl_command_queue queues[MOST_DEVICES];
static cl_program programs[1024];
static atomic_bool first_lane_done;

struct lane {
    char *calls;
    char *answer;
};

/* Takes a number off the front of a call's words. */
static int number(char **words)
{
    return (int)strtol(*words, words, 10);
}

static cl_int create(cl_program *program, const char *path, bool il)
{
    char text[4096];
    const char *start = text;
    FILE *file = fopen(path, "r");
    app_check(!file, path);
    size_t size = fread(text, 1, sizeof text, file);
    fclose(file);
    cl_int status;
    *program = il ? clCreateProgramWithIL(context, text, size, &status)
                  : clCreateProgramWithSource(context, 1, &start, &size, &status);
    return status;
}

static cl_int link_objects(cl_program *program, cl_uint count, const cl_device_id *list, char *words)
{
    cl_program objects[2];
    cl_uint used = 0;
    while (*words && used < 2)
        objects[used++] = programs[number(&words)];
    cl_int status;
    *program = clLinkProgram(context, count, list, "", used, objects, NULL, NULL, &status);
    return status;
}

/* Makes a program from the binary of another. The devices are all of one kind. */
static cl_int reload(cl_program *program, const cl_device_id *device, cl_program original)
{
    cl_uint count = 0;
    size_t sizes[MOST_DEVICES] = {0};
    unsigned char *binaries[MOST_DEVICES] = {0};
    cl_int status = clGetProgramInfo(original, CL_PROGRAM_NUM_DEVICES, sizeof count, &count, NULL);
    if (!status)
        status = clGetProgramInfo(original, CL_PROGRAM_BINARY_SIZES, count * sizeof *sizes, sizes, NULL);
    for (size_t i = 0; i < MOST_DEVICES; i++)
        binaries[i] = malloc(sizes[i] + 1);
    if (!status)
        status = clGetProgramInfo(original, CL_PROGRAM_BINARIES, count * sizeof *binaries, binaries, NULL);
    size_t built = sizes[0] ? 0 : 1;
    if (!status)
        *program = clCreateProgramWithBinary(context, 1, device, &sizes[built],
                                             (const unsigned char **)&binaries[built], NULL, &status);
    for (size_t i = 0; i < MOST_DEVICES; i++)
        free(binaries[i]);
    return status ? status : clBuildProgram(*program, 1, device, "", NULL, NULL);
}

/* PoCL lets go of a launch's kernel a moment after the launch has ended, and refuses a build until then. */
static cl_int build(cl_program program, cl_uint count, const cl_device_id *list, const char *options)
{
    cl_int status = clBuildProgram(program, count, list, options, NULL, NULL);
    for (int tries = 0; status == CL_INVALID_OPERATION && tries < 100; tries++) {
        usleep(10000);
        status = clBuildProgram(program, count, list, options, NULL, NULL);
    }
    return status;
}

static cl_int run(cl_program program, cl_command_queue queue, size_t size, FILE *answer)
{
    cl_int status, output[OUTPUTS] = {0};
    cl_kernel kernel = clCreateKernel(program, "k", &status);
    if (status)
        return status;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof output, output, &status);
    app_check(status, "clCreateBuffer");
    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    status = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &size, 0, NULL, NULL);
    if (!status)
        status = clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof output, output, 0, NULL, NULL);
    for (size_t i = 0; i < OUTPUTS; i++)
        fprintf(answer, "%d ", output[i]);
    CHECK(clFinish(queue));
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseMemObject(buffer));
    return status;
}

static cl_int swap(char *words)
{
    int reads = number(&words), watch = inotify_init1(IN_CLOEXEC);
    char *rest, *path = strtok_r(words, " ", &rest);
    /* The openings keep the kernel from merging two closings into one event. */
    app_check(inotify_add_watch(watch, path, IN_OPEN | IN_CLOSE_NOWRITE) < 0, "inotify_add_watch");
    while (reads > 0 && !first_lane_done) {
        struct inotify_event event;
        if (poll(&(struct pollfd){watch, POLLIN, 0}, 1, 10) > 0 && read(watch, &event, sizeof event) > 0)
            reads -= (event.mask & IN_CLOSE_NOWRITE) != 0;
    }
    cl_int status = rename(rest, path);
    close(watch);
    return status;
}

static cl_int call_on_devices(const char *name, cl_program *program, char *words, FILE *answer)
{
    int bits = number(&words), first = bits & 1 ? 0 : 1;
    bool all = bits == (1 << device_count) - 1;
    const cl_device_id *list = all ? NULL : &devices[first];
    if (strcmp(name, "build") == 0)
        return build(*program, !all, list, words + (*words == ' '));
    if (strcmp(name, "compile") == 0)
        return clCompileProgram(*program, !all, list, words + (*words == ' '), 0, NULL, NULL, NULL, NULL);
    if (strcmp(name, "link") == 0)
        return link_objects(program, !all, list, words);
    if (strcmp(name, "reload") == 0)
        return reload(program, &devices[first], programs[number(&words)]);
    app_check(strcmp(name, "run"), name);
    return run(*program, queues[first], number(&words), answer);
}

static cl_int call(char *words, FILE *answer)
{
    const char *name = strtok_r(words, " ", &words);
    if (strcmp(name, "settle") == 0) {
        settle();
        return CL_SUCCESS;
    }
    if (strcmp(name, "swap") == 0)
        return swap(words);
    cl_program *program = &programs[number(&words)];
    if (strcmp(name, "source") == 0 || strcmp(name, "il") == 0)
        return create(program, words + 1, *name == 'i');
    if (strcmp(name, "constant") == 0)
        return clSetProgramSpecializationConstant(*program, 1, sizeof(int), &(int){number(&words)});
    if (strcmp(name, "release") == 0)
        return clReleaseProgram(*program);
    return call_on_devices(name, program, words, answer);
}

static void *play(void *argument)
{
    struct lane *lane = argument;
    size_t size;
    FILE *answer = open_memstream(&lane->answer, &size);
    for (char *words; (words = strsep(&lane->calls, ";"));) {
        cl_int status = call(words, answer);
        fprintf(answer, "%d%s", status, lane->calls ? ";" : "");
    }
    fclose(answer);
    return NULL;
}

static void open_devices(void)
{
    cl_int status;
    CHECK(clGetDeviceIDs(app_platform(), CL_DEVICE_TYPE_ALL, MOST_DEVICES, devices, &device_count));
    device_count = device_count < MOST_DEVICES ? device_count : MOST_DEVICES;
    context = clCreateContext(NULL, device_count, devices, NULL, NULL, &status);
    app_check(status, "clCreateContext");
    for (cl_uint i = 0; i < device_count; i++) {
        queues[i] = clCreateCommandQueue(context, devices[i], 0, &status);
        app_check(status, "clCreateCommandQueue");
    }
}

int main(void)
{
    open_devices();
    puts("ready");
    for (char line[4096]; fflush(stdout) == 0 && fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = '\0';
        struct lane second = {line, NULL}, first = {strsep(&second.calls, "|"), NULL};
        pthread_t thread;
        bool two = second.calls;
        first_lane_done = false;
        if (two)
            app_check(pthread_create(&thread, NULL, play, &second), "pthread_create");
        play(&first);
        first_lane_done = true;
        if (two)
            pthread_join(thread, NULL);
        printf("%s%s%s\n", first.answer, two ? "|" : "", two ? second.answer : "");
        free(first.answer);
        free(second.answer);
    }
    return 0;
}
