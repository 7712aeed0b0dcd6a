#include "tools/selftest/probe.h"

#include "tools/common/opencl.h"
#include "tools/selftest/transcript.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <glib.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TEXT_SIZE 256

struct probe probe;

static int transcript_fd;
static const char *current_stage;

void probe_stage(const char *stage)
{
    current_stage = stage;
}

void probe_step(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (current_stage)
        dprintf(transcript_fd, "%s: ", current_stage);
    vdprintf(transcript_fd, format, arguments);
    va_end(arguments);
}

void probe_answer(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *answer = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    dprintf(transcript_fd, "\t%s\n", g_strdelimit(answer, "\t\n", ' '));
}

void probe_give_up(const char *why)
{
    dprintf(transcript_fd, "\t%s", why);
    _exit(EXIT_FAILURE);
}

cl_int probe_status(cl_int status)
{
    if (status == CL_SUCCESS)
        probe_answer("success");
    else
        probe_answer("error %d", status);
    return status;
}

void probe_need(cl_int status)
{
    if (status != CL_SUCCESS)
        probe_give_up(g_strdup_printf("error %d", status));
    probe_status(status);
}

/* With the ordinary dlsym, as an application would: opencl_loader goes around the shim. */
static void load_calls(void)
{
    void *loader = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!loader)
        probe_give_up(dlerror());
#define LOAD(extra, failure, result, name, version, parameters, arguments)                                   \
    probe.cl.name = dlsym(loader, #name);
    CALLS_WRAPPED(LOAD, )
}

static cl_uint start(const char *transcript, cl_device_id devices[OPENCL_MAX_DEVICES])
{
    transcript_fd = open(transcript, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (transcript_fd < 0) {
        perror(transcript);
        exit(EXIT_FAILURE);
    }
    probe_step("loading the drivers");
    load_calls();
    cl_uint count = opencl_devices(&probe.cl, devices);
    probe_status(CL_SUCCESS);
    return count;
}

static void finish(void)
{
    probe_stage(NULL);
    probe_step(TRANSCRIPT_LAST_STEP);
}

static void describe_device(const char *step, cl_device_id device, cl_device_info name)
{
    char text[TEXT_SIZE] = "";
    probe_step("%s", step);
    probe.cl.clGetDeviceInfo(device, name, sizeof text - 1, text, NULL);
    probe_answer("%s", text);
}

void probe_list_devices(const char *transcript)
{
    cl_device_id devices[OPENCL_MAX_DEVICES];
    cl_uint count = start(transcript, devices);
    for (cl_uint i = 0; i < count; i++) {
        char name[TEXT_SIZE] = "";
        cl_platform_id platform = NULL;
        probe_step("platform");
        probe.cl.clGetDeviceInfo(devices[i], CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
        probe.cl.clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
        probe_answer("%s", name);
        describe_device("name", devices[i], CL_DEVICE_NAME);
        describe_device("driver", devices[i], CL_DRIVER_VERSION);
    }
    finish();
}

void probe_run(const char *transcript, unsigned device, const char *folder, void (*scenario)(void))
{
    cl_device_id devices[OPENCL_MAX_DEVICES];
    cl_uint count = start(transcript, devices);
    /* Only now, since the user may have named the driver by a relative path. */
    probe_step("finding the device and the scratch folder");
    if (device >= count || chdir(folder) != 0)
        probe_give_up("one is gone");
    probe_status(CL_SUCCESS);

    char version[TEXT_SIZE] = "";
    probe.device = devices[device];
    NEED(clGetDeviceInfo, probe.device, CL_DEVICE_VERSION, sizeof version - 1, version, NULL);
    probe.has_1_2 = strcmp(version, "OpenCL 1.2") >= 0;
    probe.context = MAKE(clCreateContext, NULL, 1, &probe.device, NULL, NULL);
    probe.queue = MAKE(clCreateCommandQueue, probe.context, probe.device, 0);
    scenario();
    probe_stage(NULL);
    NEED(clReleaseCommandQueue, probe.queue);
    NEED(clReleaseContext, probe.context);
    finish();
}
