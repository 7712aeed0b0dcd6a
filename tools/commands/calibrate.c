#include "base/clock.h"
#include "tools/calibration/measure.h"
#include "tools/commands/commands.h"
#include "tools/common/cli.h"
#include "tools/session/load.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FORMAT_VERSION 1
#define MOST_OTHER_LOAD 0.1

struct request {
    const char *device;
    bool json;
};

struct device {
    cl_device_id id;
    cl_device_type type;
    char name[256];
    char platform[256];
    char driver[256];
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == 'd')
        request->device = argument;
    else if (key == CLI_KEY_JSON)
        request->json = true;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static struct device describe(const cl_icd_dispatch *cl, cl_device_id id)
{
    struct device device = {.id = id};
    cl_platform_id platform;
    cl->clGetDeviceInfo(id, CL_DEVICE_TYPE, sizeof device.type, &device.type, NULL);
    cl->clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof device.name - 1, device.name, NULL);
    cl->clGetDeviceInfo(id, CL_DRIVER_VERSION, sizeof device.driver - 1, device.driver, NULL);
    if (cl->clGetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL) == CL_SUCCESS)
        cl->clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof device.platform - 1, device.platform, NULL);
    return device;
}

/* Without a wish, any GPU will do. */
static bool matches(const struct device *device, unsigned index, const char *wish)
{
    if (!wish)
        return device->type & CL_DEVICE_TYPE_GPU;
    /* Longer numbers are parts of names, as in "4090". */
    if (*wish && strlen(wish) <= 2 && strspn(wish, "0123456789") == strlen(wish))
        return strtoul(wish, NULL, 10) == index;
    return (strcasecmp(wish, "gpu") == 0 && (device->type & CL_DEVICE_TYPE_GPU)) ||
           (strcasecmp(wish, "cpu") == 0 && (device->type & CL_DEVICE_TYPE_CPU)) ||
           strcasestr(device->name, wish) || strcasestr(device->platform, wish);
}

static bool choose_device(const cl_icd_dispatch *cl, const char *wish, struct device *chosen)
{
    cl_device_id ids[OPENCL_MAX_DEVICES];
    cl_uint count = opencl_devices(cl, ids);
    if (!count) {
        cli_fail("there is no OpenCL device; `clshim doctor` may say why");
        return false;
    }
    for (cl_uint i = 0; i < count; i++) {
        *chosen = describe(cl, ids[i]);
        if (matches(chosen, i, wish))
            return true;
    }
    if (!wish) {
        *chosen = describe(cl, ids[0]);
        return true;
    }
    cli_fail("no device matches '%s'. These are here:", wish);
    for (cl_uint i = 0; i < count; i++) {
        struct device device = describe(cl, ids[i]);
        fprintf(stderr, "  %u: %s (%s)\n", i, device.name, device.platform);
    }
    return false;
}

static json_t *whole(double number)
{
    return json_integer(llround(number));
}

static json_t *floor_as_json(const struct launch_floor *floor, double cpu_ghz)
{
    const struct launch_cost *cost = &floor->empty;
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "launch_ns", whole(cost->wall_ns), "call_ns",
                     whole(cost->call_ns), "thread_cpu_ns", whole(cost->thread_cpu_ns), "cpu_ns",
                     whole(cost->process_cpu_ns), "cycles", whole(cost->process_cpu_ns * cpu_ghz),
                     "break_even_ns", floor->break_even_ns > 0 ? whole(floor->break_even_ns) : json_null());
}

static void print_json(const struct device *device, const struct calibration *found, double other_load)
{
    json_t *arguments = json_array();
    for (unsigned i = 0; i < found->argument_steps; i++) {
        const struct argument_cost *cost = &found->arguments[i];
        json_array_append_new(arguments, json_pack("{s:i, s:o, s:o}", "count", (int)cost->count,
                                                   "set_once_ns", whole(cost->set_once_ns),
                                                   "set_each_time_ns", whole(cost->set_each_time_ns)));
    }
    json_t *all = json_pack("{s:i}", "version", FORMAT_VERSION);
    json_object_set_new(all, "device", cli_json_text(span_of_text(device->name)));
    json_object_set_new(all, "platform", cli_json_text(span_of_text(device->platform)));
    json_object_set_new(all, "driver", cli_json_text(span_of_text(device->driver)));
    json_object_set_new(all, "cpu_ghz", json_real(round(found->cpu_ghz * 100) / 100));
    json_object_set_new(all, "batched", floor_as_json(&found->batched, found->cpu_ghz));
    json_object_set_new(all, "synchronised", floor_as_json(&found->synchronised, found->cpu_ghz));
    json_object_set_new(all, "arguments", arguments);
    json_object_set_new(all, "first_launch_ns", whole(found->first_launch_ns));
    json_object_set_new(all, "kernel_create_ns", whole(found->kernel_create_ns));
    json_object_set_new(all, "other_load", json_real(other_load));
    cli_print_json(all);
}

static void print_row(const char *label, const char *left, const char *right)
{
    printf("%-42s %12s %14s\n", label, left, right);
}

static void print_times(const char *label, double left, double right)
{
    print_row(label, left > 0 ? cli_duration(left).text : "-", right > 0 ? cli_duration(right).text : "-");
}

static void print_text(const struct device *device, const struct calibration *found)
{
    const struct launch_cost *batched = &found->batched.empty, *synchronised = &found->synchronised.empty;
    char label[64];
    printf("%s (%s, driver %s)\n\n", device->name, device->platform, device->driver);
    print_row("An empty launch", "batched", "synchronised");
    print_times("  time", batched->wall_ns, synchronised->wall_ns);
    print_times("  of which in the enqueue call", batched->call_ns, synchronised->call_ns);
    print_times("  CPU time, calling thread", batched->thread_cpu_ns, synchronised->thread_cpu_ns);
    print_times("  CPU time, all threads", batched->process_cpu_ns, synchronised->process_cpu_ns);
    snprintf(label, sizeof label, "  CPU cycles, all threads, at %.1f GHz", found->cpu_ghz);
    printf("%-42s %12.0f %14.0f\n", label, batched->process_cpu_ns * found->cpu_ghz,
           synchronised->process_cpu_ns * found->cpu_ghz);
    print_times("Overhead is under 10% for kernels above", found->batched.break_even_ns,
                found->synchronised.break_even_ns);
    putchar('\n');
    print_row("A batched launch with buffer arguments", "set once", "set each time");
    for (unsigned i = 0; i < found->argument_steps; i++) {
        snprintf(label, sizeof label, "  %u", found->arguments[i].count);
        print_times(label, found->arguments[i].set_once_ns, found->arguments[i].set_each_time_ns);
    }
    printf("\n%-42s %12s\n", "The first launch", cli_duration(found->first_launch_ns).text);
    printf("%-42s %12s\n", "Creating and releasing a kernel", cli_duration(found->kernel_create_ns).text);
}

int command_calibrate(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"device", 'd', "WHICH", 0,
         "A device's number, gpu, cpu, or part of its or its platform's name (default: the first GPU, else "
         "the first device)",
         0},
        CLI_OPTION_JSON,
        {0},
    };
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .doc = "Measure the least that a launch costs on a device, with the driver alone.\v"
               "It takes a few seconds, and wants an idle machine.",
    };
    struct request request = {0};
    cli_parse(&argp, argc, argv, &request);
    const cl_icd_dispatch *cl = opencl_loader();
    struct device device;
    if (!cl)
        return cli_fail("there is no OpenCL loader (libOpenCL.so.1); `clshim doctor` names the fix");
    if (!choose_device(cl, request.device, &device))
        return EXIT_FAILURE;
    uint64_t started = clock_now();
    struct load load = load_now(RUSAGE_SELF);
    struct calibration found = measure_device(cl, device.id);
    double capacity = (double)(clock_now() - started) * (double)sysconf(_SC_NPROCESSORS_ONLN);
    double other_load = fmin(round(100 * (double)load_since(load).others_ns / capacity) / 100, 1);
    if (request.json)
        print_json(&device, &found, other_load);
    else
        print_text(&device, &found);
    fflush(stdout);
    if (other_load > MOST_OTHER_LOAD)
        cli_fail(
            "the machine is busy: other work used %.0f%% of its processors, so these times may be too long",
            100 * other_load);
    return EXIT_SUCCESS;
}
