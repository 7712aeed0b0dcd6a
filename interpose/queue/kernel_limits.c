#include "queue/kernel_limits.h"

#include "base/clock.h"
#include "kernel/info.h"

/* Threads that add one key together may each get a node. The first is then the one that counts. */
struct handle_map limits_recorded;

uint64_t limits_record(const struct kernel *kernel, const struct trace_launch *launch)
{
    uint64_t started = clock_now();
    handle_map_add(&limits_recorded, limits_key(kernel, launch), limits_stamp(kernel, launch));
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
