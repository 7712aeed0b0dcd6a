/* The way in for the loader, the knobs, the platform and its devices. */
#include "fake.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
#define EXTENSIONS "cl_khr_icd cl_intel_unified_shared_memory"

struct knobs knobs;
cl_icd_dispatch fake_dispatch;
struct _cl_platform_id fake_platform = {{.dispatch = &fake_dispatch, .kind = KIND_PLATFORM}};

static struct _cl_device_id roots[MAX_DEVICES], halves[MAX_DEVICES][2];
static cl_uint root_count;

static const char *version_text(void)
{
    return knobs.version == 110   ? "OpenCL 1.1 fake"
           : knobs.version == 120 ? "OpenCL 1.2 fake"
                                  : "OpenCL 3.0 fake";
}

static cl_int get_platform_info(cl_platform_id platform, cl_platform_info name, size_t size, void *value,
                                size_t *size_out)
{
    struct query query = {size, value, size_out};
    if (platform != &fake_platform)
        return CL_INVALID_PLATFORM;
    switch (name) {
    case CL_PLATFORM_PROFILE:
        return answer_text(query, "FULL_PROFILE");
    case CL_PLATFORM_VERSION:
        return answer_text(query, version_text());
    case CL_PLATFORM_NAME:
        return answer_text(query, knobs.platform_name);
    case CL_PLATFORM_VENDOR:
        return answer_text(query, "clshim tests");
    case CL_PLATFORM_EXTENSIONS:
        return answer_text(query, EXTENSIONS);
    case CL_PLATFORM_ICD_SUFFIX_KHR:
        return answer_text(query, "FAKE");
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_int list_devices(struct _cl_device_id *devices, cl_uint available, cl_uint capacity,
                           cl_device_id *list, cl_uint *count)
{
    if ((list && !capacity) || (!list && !count))
        return CL_INVALID_VALUE;
    for (cl_uint i = 0; list && i < capacity && i < available; i++)
        list[i] = &devices[i];
    if (count)
        *count = available;
    return CL_SUCCESS;
}

static cl_int get_device_ids(cl_platform_id platform, cl_device_type type, cl_uint capacity,
                             cl_device_id *list, cl_uint *count)
{
    if (platform != &fake_platform)
        return CL_INVALID_PLATFORM;
    if (!(type & (CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_DEFAULT)))
        return CL_DEVICE_NOT_FOUND;
    return list_devices(roots, root_count, capacity, list, count);
}

/* Whatever is asked, a device splits in two. */
static cl_int create_sub_devices(cl_device_id device, const cl_device_partition_property *properties,
                                 cl_uint capacity, cl_device_id *list, cl_uint *count)
{
    if (!object_is(device, KIND_DEVICE))
        return CL_INVALID_DEVICE;
    if (device->parent || !properties || (list && capacity < 2))
        return CL_INVALID_VALUE;
    return list_devices(halves[device - roots], 2, capacity, list, count);
}

static cl_int keep_device(cl_device_id device)
{
    return object_is(device, KIND_DEVICE) ? CL_SUCCESS : CL_INVALID_DEVICE;
}

static cl_int get_device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
                              size_t *size_out)
{
    struct query query = {size, value, size_out};
    if (!object_is(device, KIND_DEVICE))
        return CL_INVALID_DEVICE;
    if ((knobs.version < 120 && name > CL_DEVICE_OPENCL_C_VERSION) ||
        (knobs.version < 300 && name > CL_DEVICE_PRINTF_BUFFER_SIZE))
        return CL_INVALID_VALUE;
    switch (name) {
    case CL_DEVICE_TYPE:
        return ANSWER(query, cl_device_type, CL_DEVICE_TYPE_ACCELERATOR);
    case CL_DEVICE_PLATFORM:
        return ANSWER(query, cl_platform_id, &fake_platform);
    case CL_DEVICE_PARENT_DEVICE:
        return ANSWER(query, cl_device_id, device->parent);
    case CL_DEVICE_NAME:
        return answer_text(query, device->name);
    case CL_DEVICE_VENDOR:
        return answer_text(query, "clshim tests");
    case CL_DEVICE_VERSION:
        return answer_text(query, version_text());
    case CL_DRIVER_VERSION:
        return answer_text(query, knobs.driver_version);
    case CL_DEVICE_PROFILE:
        return answer_text(query, "FULL_PROFILE");
    case CL_DEVICE_OPENCL_C_VERSION:
        return answer_text(query, "OpenCL C 1.1");
    case CL_DEVICE_EXTENSIONS:
        return answer_text(query, EXTENSIONS);
    case CL_DEVICE_IL_VERSION:
        return answer_text(query, "SPIR-V_1.0");
    case CL_DEVICE_VENDOR_ID:
        return ANSWER(query, cl_uint, 0xfa4e);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
        return ANSWER(query, cl_uint, device->parent ? 2 : 4);
    case CL_DEVICE_ADDRESS_BITS:
        return ANSWER(query, cl_uint, 8 * sizeof(void *));
    case CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS:
        return ANSWER(query, cl_uint, 3);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
        return ANSWER(query, size_t, MAX_GROUP_SIZE);
    case CL_DEVICE_LOCAL_MEM_SIZE:
        return ANSWER(query, cl_ulong, LOCAL_MEMORY);
    case CL_DEVICE_MAX_PARAMETER_SIZE:
        return ANSWER(query, size_t, 4096);
    case CL_DEVICE_PROFILING_TIMER_RESOLUTION:
        return ANSWER(query, size_t, 1);
    case CL_DEVICE_QUEUE_PROPERTIES:
        return ANSWER(query, cl_bitfield, CL_QUEUE_PROFILING_ENABLE);
    case CL_DEVICE_SVM_CAPABILITIES:
        return ANSWER(query, cl_bitfield, CL_DEVICE_SVM_FINE_GRAIN_BUFFER | 1);
    case CL_DEVICE_IMAGE_SUPPORT:
        return ANSWER(query, cl_bool, CL_FALSE);
    case CL_DEVICE_AVAILABLE:
    case CL_DEVICE_ENDIAN_LITTLE:
    case CL_DEVICE_COMPILER_AVAILABLE:
    case CL_DEVICE_LINKER_AVAILABLE:
        return ANSWER(query, cl_bool, CL_TRUE);
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_int no_timers(cl_device_id device, cl_ulong *device_time, cl_ulong *host_time)
{
    return object_is(device, KIND_DEVICE) ? CL_INVALID_OPERATION : CL_INVALID_DEVICE;
}

static cl_int no_host_timer(cl_device_id device, cl_ulong *host_time)
{
    return no_timers(device, NULL, host_time);
}

int devices_find(const struct devices *devices, cl_device_id device)
{
    for (cl_uint i = 0; i < devices->count; i++)
        if (devices->list[i] == device)
            return (int)i;
    return -1;
}

cl_int devices_choose(const struct devices *allowed, cl_uint count, const cl_device_id *list,
                      struct devices *chosen)
{
    *chosen = count ? (struct devices){0} : *allowed;
    if (!count != !list)
        return CL_INVALID_VALUE;
    for (cl_uint i = 0; i < count; i++) {
        if (devices_find(allowed, list[i]) < 0)
            return CL_INVALID_DEVICE;
        if (devices_find(chosen, list[i]) < 0)
            chosen->list[chosen->count++] = list[i];
    }
    return CL_SUCCESS;
}

static void *get_extension(const char *name);

static void *get_platform_extension(cl_platform_id platform, const char *name)
{
    return platform == &fake_platform ? get_extension(name) : NULL;
}

static const char *text_knob(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value ? value : otherwise;
}

static long number_knob(const char *name, const char *otherwise)
{
    return strtol(text_knob(name, otherwise), NULL, 10);
}

static void make_device(cl_device_id device, char model, cl_device_id parent)
{
    device->object.dispatch = &fake_dispatch;
    device->object.kind = KIND_DEVICE;
    device->parent = parent;
    snprintf(device->name, sizeof device->name, "fake-%c", model);
}

/* The table is in the order in which OpenCL grew. */
static void cut_table_at(size_t offset)
{
    memset((char *)&fake_dispatch + offset, 0, sizeof fake_dispatch - offset);
}

static void start(void)
{
    knobs = (struct knobs){
        .platform_name = text_knob("FAKE_PLATFORM_NAME", "Fake"),
        .devices = text_knob("FAKE_DEVICES", "a"),
        .binaries = text_knob("FAKE_BINARIES", ""),
        .machine_code = text_knob("FAKE_MACHINE_CODE", ""),
        .steer = text_knob("FAKE_STEER", ""),
        .report = text_knob("FAKE_REPORT", NULL),
        .call_log = text_knob("FAKE_CALL_LOG", NULL),
        .own_cache = getenv("CUDA_CACHE_DISABLE") ? NULL : text_knob("FAKE_OWN_CACHE", NULL),
        .driver_version = text_knob("FAKE_DRIVER_VERSION", "1.0"),
        .version = number_knob("FAKE_VERSION", "300"),
        .kernel_create_us = number_knob("FAKE_KERNEL_CREATE_US", "0"),
        .compile_us = number_knob("FAKE_COMPILE_US", "0"),
        .binary_us = number_knob("FAKE_BINARY_US", "0"),
        .start_up = number_knob("FAKE_START_UP", "0"),
        .hook = number_knob("FAKE_HOOK", "0"),
        .ignore_kernels = number_knob("FAKE_IGNORE_KERNELS", "0"),
        .sole_owner = number_knob("FAKE_SOLE_OWNER", "0"),
        .stop_in_compile = number_knob("FAKE_STOP_IN_COMPILE", "0"),
        .async = number_knob("FAKE_ASYNC", "0"),
        .pin_buffers = number_knob("FAKE_PIN_BUFFERS", "0"),
        .in_flight = number_knob("FAKE_IN_FLIGHT", "0"),
        .lenient = number_knob("FAKE_LENIENT", "0"),
        .hide_references = number_knob("FAKE_HIDE_REFERENCES", "0"),
    };
    root_count = strnlen(knobs.devices, MAX_DEVICES);
    for (cl_uint i = 0; i < root_count; i++) {
        make_device(&roots[i], knobs.devices[i], NULL);
        make_device(&halves[i][0], knobs.devices[i], &roots[i]);
        make_device(&halves[i][1], knobs.devices[i], &roots[i]);
    }
    fake_dispatch = (cl_icd_dispatch){
        .clGetPlatformInfo = get_platform_info,
        .clGetDeviceIDs = get_device_ids,
        .clGetDeviceInfo = get_device_info,
        .clCreateSubDevices = create_sub_devices,
        .clGetDeviceAndHostTimer = no_timers,
        .clGetHostTimer = no_host_timer,
        .clRetainDevice = keep_device,
        .clReleaseDevice = keep_device,
        .clGetExtensionFunctionAddress = get_extension,
        .clGetExtensionFunctionAddressForPlatform = get_platform_extension,
    };
    context_install(&fake_dispatch);
    queue_install(&fake_dispatch);
    program_install(&fake_dispatch);
    build_install(&fake_dispatch);
    kernel_install(&fake_dispatch);
    if (knobs.call_log || knobs.hook)
        spy_install(&fake_dispatch);
    if (knobs.version < 300)
        cut_table_at(offsetof(cl_icd_dispatch, clCreateCommandQueueWithProperties));
    if (knobs.version < 120)
        cut_table_at(offsetof(cl_icd_dispatch, clCreateSubDevices));
}

static cl_int get_platform_ids(cl_uint capacity, cl_platform_id *platforms, cl_uint *count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    if ((platforms && !capacity) || (!platforms && !count))
        return CL_INVALID_VALUE;
    if (platforms)
        *platforms = &fake_platform;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

static void *get_extension(const char *name)
{
    if (name && !strcmp(name, "clIcdGetPlatformIDsKHR"))
        return (void *)get_platform_ids;
    return extension_find(name);
}

EXPORT cl_int clIcdGetPlatformIDsKHR(cl_uint capacity, cl_platform_id *platforms, cl_uint *count)
{
    return get_platform_ids(capacity, platforms, count);
}

EXPORT void *clGetExtensionFunctionAddress(const char *name)
{
    return get_extension(name);
}

EXPORT cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t size, void *value,
                                size_t *size_out)
{
    return get_platform_info(platform, name, size, value, size_out);
}
