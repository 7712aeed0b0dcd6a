#include "queue/kernel_limits.h"

#include "base/clock.h"
#include "kernel/info.h"

/* For a kernel that is launched on several devices in turn. Threads that add one key together may each get a
 * node; the first is then the one that counts. */
static struct handle_map recorded;

static bool is_due(struct program_family *family, const struct trace_launch *launch)
{
    family->traced_program = launch->program;
    family->traced_stamp = limits_stamp(launch);
    const void *key = (const void *)((uintptr_t)family + 3 * (uintptr_t)launch->device);
    /* It differs in the next second, and for another kernel that gets the same address. */
    void *value = (void *)(uintptr_t)(family->hash + launch->program + trace_second(launch->returned));
    return trace_wants(TRACE_EVENT_KERNEL) && handle_map_find(&recorded, key) != value &&
           handle_map_add(&recorded, key, value);
}

uint64_t limits_record(const struct kernel *kernel, const struct trace_launch *launch)
{
    if (!is_due(kernel->family, launch))
        return 0;
    uint64_t started = clock_now();
    cl_device_id device = (cl_device_id)launch->device;
    size_t largest = 0, multiple = 0, required[3] = {0};
    cl_ulong local = 0, private = 0;
    cl_uint units = 0;
#define ASK(name, answer)                                                                                    \
    info_work_group(kernel->next, kernel->handle, device, name, sizeof(answer), &(answer), NULL)
    ASK(CL_KERNEL_WORK_GROUP_SIZE, largest);
    ASK(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, multiple);
    ASK(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, required);
    ASK(CL_KERNEL_LOCAL_MEM_SIZE, local);
    ASK(CL_KERNEL_PRIVATE_MEM_SIZE, private);
    cl_device_type type = 0;
    if (device) {
        kernel->next->clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
        kernel->next->clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    }
    trace.kernel(&(struct trace_kernel){launch->program, launch->kernel, device, largest, multiple,
                                        required[0] * required[1] * required[2], local, private, units,
                                        type});
    return clock_now() - started;
}
