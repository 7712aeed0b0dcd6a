#include "kernel/info.h"

#include "kernel/arguments.h"
#include "kernel/record.h"

#include <stdlib.h>
#include <string.h>

static bool find_answer(const struct kernel *kernel, cl_uint name, cl_uint index, struct answer *answer)
{
    return kernel && kernel->recorded && answers_find(kernel->recorded->answers, name, index, answer);
}

/* Threads that ask together may each make the index; one of them keeps it. */
static bool find_argument_answer(struct kernel *kernel, cl_uint name, cl_uint index, struct answer *answer)
{
    if (!kernel || !kernel->recorded || index > kernel->argument_count)
        return false;
    struct span *each = kernel->argument_answers, *none = NULL;
    if (!each) {
        KEEP_ERRNO;
        each = answers_by_argument(kernel->recorded->answers, kernel->argument_count);
        if (!atomic_compare_exchange_strong(&kernel->argument_answers, &none, each)) {
            free(each);
            each = none;
        }
    }
    return answers_find(each ? each[index] : kernel->recorded->answers, name, index, answer);
}

cl_int info_kernel(const cl_icd_dispatch *next, cl_kernel handle, cl_kernel_info name, size_t size,
                   void *value, size_t *size_out)
{
    const struct kernel *kernel = record_find(handle);
    struct answer answer;
    if (name == CL_KERNEL_ATTRIBUTES && find_answer(kernel, name, 0, &answer))
        return answers_give(answer, size, value, size_out);
    cl_int status = next->clGetKernelInfo(handle, name, size, value, size_out);
    if (status != CL_SUCCESS || !kernel || !value)
        return status;
    if (name == CL_KERNEL_PROGRAM)
        memcpy(value, &kernel->program_handle, sizeof kernel->program_handle);
    /* The driver may also count launches of the last use that are still in flight. */
    if (name == CL_KERNEL_REFERENCE_COUNT && kernel->unlaunched && !kernel->never_parks)
        memcpy(value, &(cl_uint){(cl_uint)kernel->references}, sizeof(cl_uint));
    return status;
}

cl_int info_argument(const cl_icd_dispatch *next, cl_kernel handle, cl_uint index, cl_kernel_arg_info name,
                     size_t size, void *value, size_t *size_out)
{
    struct kernel *kernel = record_find(handle);
    struct answer first, answer;
    if (!find_argument_answer(kernel, CL_KERNEL_ARG_ADDRESS_QUALIFIER, 0, &first))
        return next->clGetKernelArgInfo(handle, index, name, size, value, size_out);
    bool valid_name = name >= CL_KERNEL_ARG_ADDRESS_QUALIFIER && name <= CL_KERNEL_ARG_NAME;
    if (index >= kernel->argument_count &&
        find_argument_answer(kernel, CL_KERNEL_ARG_ADDRESS_QUALIFIER, kernel->argument_count, &answer) &&
        answer.status != CL_SUCCESS)
        return answer.status;
    if (valid_name && find_argument_answer(kernel, name, index, &answer))
        return answers_give(answer, size, value, size_out);
    if (valid_name && index < kernel->argument_count && first.status != CL_SUCCESS)
        return first.status;
    cl_int status = next->clGetKernelArgInfo(handle, index, name, size, value, size_out);
    /* Where the source's kernel had the information, it would have looked at the call's arguments. */
    if (status == CL_KERNEL_ARG_INFO_NOT_AVAILABLE && first.status == CL_SUCCESS)
        return CL_INVALID_VALUE;
    return status;
}

static cl_ulong local_memory_of_twin(const struct kernel *kernel, cl_device_id device, bool with_local)
{
    cl_ulong bytes = 0;
    cl_kernel twin = record_twin(kernel, with_local);
    if (twin) {
        kernel->next->clGetKernelWorkGroupInfo(twin, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof bytes, &bytes,
                                               NULL);
        kernel->next->clReleaseKernel(twin);
    }
    return bytes;
}

/* The driver's figure includes the local arguments, those of an earlier use too. */
static void correct_local_memory(const struct kernel *kernel, cl_device_id device, struct span recorded,
                                 void *value)
{
    cl_ulong bytes, from_source;
    memcpy(&bytes, value, sizeof bytes);
    if (arguments_have_stale_local(kernel))
        bytes = local_memory_of_twin(kernel, device, true);
    /* Machine code leaves out padding that the source's kernel counts. */
    if (recorded.size == sizeof from_source && kernel->standin && kernel->standin->is_machine_code) {
        memcpy(&from_source, recorded.data, sizeof from_source);
        bytes += from_source - local_memory_of_twin(kernel, device, false);
    }
    memcpy(value, &bytes, sizeof bytes);
}

cl_int info_work_group(const cl_icd_dispatch *next, cl_kernel handle, cl_device_id device,
                       cl_kernel_work_group_info name, size_t size, void *value, size_t *size_out)
{
    /* The driver checks the arguments; then we correct the value. */
    cl_int status = next->clGetKernelWorkGroupInfo(handle, device, name, size, value, size_out);
    const struct kernel *kernel = status == CL_SUCCESS && value ? record_find(handle) : NULL;
    if (!kernel)
        return status;
    struct answer recorded = {0};
    int kind = kernel->standin && device ? targets_kind_like(&kernel->standin->targets, device) : 0;
    if (kind >= 0)
        find_answer(kernel, name, (cl_uint)kind, &recorded);
    if (name == CL_KERNEL_LOCAL_MEM_SIZE && arguments_have_local(kernel))
        correct_local_memory(kernel, device, recorded.value, value);
    else if (recorded.value.size && recorded.value.size <= size)
        memcpy(value, recorded.value.data, recorded.value.size);
    return status;
}
