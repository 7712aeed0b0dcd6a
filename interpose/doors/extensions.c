#include "doors/extensions.h"

#include "base/log.h"
#include "doors/binding.h"
#include "doors/door.h"
#include "doors/extension_commands.h"
#include "doors/handlers.h"
#include "kernel/arguments.h"
#include "kernel/kernel.h"
#include "memory/order.h"
#include "program/catchup.h"
#include "program/request.h"

#include <string.h>

/* clCommandNDRangeKernelKHR's last argument. */
#define MUTABLE_HANDLE 11

static uintptr_t set_pointer(const struct binding *binding, uintptr_t words[BINDING_WORDS])
{
    order_stop(binding->extension->name);
    uintptr_t status = binding_forward(binding, words);
    if ((cl_int)status == CL_SUCCESS)
        arguments_note_pointer((cl_kernel)words[0], (cl_uint)words[1], (void *)words[2]);
    return status;
}

static uintptr_t set_state(const struct binding *binding, uintptr_t words[BINDING_WORDS])
{
    kernel_never_park((cl_kernel)words[binding->extension->position]);
    order_stop(binding->extension->name);
    return binding_forward(binding, words);
}

static uintptr_t use_arguments(const struct binding *binding, uintptr_t words[BINDING_WORDS])
{
    uintptr_t *handle = &words[binding->extension->position];
    struct kernel *kernel = kernel_find((cl_kernel)*handle);
    if (!kernel || kernel_is_ready(kernel))
        return binding_forward(binding, words);
    cl_kernel twin = kernel_unready_twin(kernel);
    if (!twin)
        return (uintptr_t)CL_INVALID_KERNEL_ARGS;
    *handle = (uintptr_t)twin;
    uintptr_t status = binding_forward(binding, words);
    binding->next->clReleaseKernel(twin);
    return status;
}

/* A command buffer holds on to the kernel. A mutable command may be given its arguments later. */
static uintptr_t record_command(const struct binding *binding, uintptr_t words[BINDING_WORDS])
{
    kernel_never_park((cl_kernel)words[binding->extension->position]);
    return words[MUTABLE_HANDLE] ? binding_forward(binding, words) : use_arguments(binding, words);
}

static uintptr_t use_program(const struct binding *binding, uintptr_t words[BINDING_WORDS])
{
    uintptr_t *handle = &words[binding->extension->position];
    struct standin *standin = program_standin(program_find((cl_program)*handle));
    if (standin)
        *handle = (uintptr_t)standin->handle;
    uintptr_t status = binding_forward(binding, words);
    standin_release(standin);
    return status;
}

/* Any of an unknown function's arguments may be a program that was a hit. It is compiled after all, unless it
 * has kernels: those, and their variables, belong to the stand-in. */
static uintptr_t use_any_program(const struct binding *binding, uintptr_t words[BINDING_WORDS])
{
    for (size_t i = 0; i < BINDING_WORDS; i++) {
        struct program *program = program_find((cl_program)words[i]);
        struct standin *standin = program_standin(program);
        if (standin) {
            kernel_drain(program);
            words[i] = (uintptr_t)catchup_program_for(
                program, standin, program_has_kernels(program) ? NEED_KERNELS : NEED_UNKNOWN_CALL);
        }
        standin_release(standin);
    }
    return binding_forward(binding, words);
}

static uintptr_t create_from_il(const struct binding *binding, uintptr_t words[BINDING_WORDS])
{
    uintptr_t program = binding_forward(binding, words);
    program_add_il(binding->next, (cl_program)program, (cl_context)words[0],
                   span_of((void *)words[1], words[2]));
    return program;
}

/* A row without a handler is known to be harmless. */
static const struct extension extensions[] = {
    {"clSetKernelArgMemPointerINTEL", set_pointer, 0, false},
    {"clSetKernelArgSVMPointerARM", set_pointer, 0, false},
    {"clSetKernelArgDevicePointerEXT", set_pointer, 0, false},
    {"clSetKernelExecInfoARM", set_state, 0, false},
    {"clEnqueueNDCountKernelINTEL", use_arguments, 1, false},
    {"clGetKernelSuggestedLocalWorkSize", use_arguments, 1, false},
    {"clGetKernelSuggestedLocalWorkSizeKHR", use_arguments, 1, false},
    {"clGetKernelSuggestedLocalWorkSizeINTEL", use_arguments, 1, false},
    {"clGetKernelMaxConcurrentWorkGroupCountINTEL", use_arguments, 1, false},
    {"clCommandNDRangeKernelKHR", record_command, 3, false},
    {"clGetDeviceFunctionPointerINTEL", use_program, 1, false},
    {"clGetDeviceGlobalVariablePointerINTEL", use_program, 1, false},
    {"clEnqueueReadGlobalVariableINTEL", use_program, 1, false},
    {"clEnqueueWriteGlobalVariableINTEL", use_program, 1, false},
    {"clEnqueueReadHostPipeINTEL", use_program, 1, false},
    {"clEnqueueWriteHostPipeINTEL", use_program, 1, false},
    {"clCreateProgramWithILKHR", create_from_il, 0, true},
    {"clCreateCommandQueueWithPropertiesKHR", extension_create_queue, 0, true},
    {"clCreateCommandBufferKHR", extension_create_command_buffer, 0, true},
    {"clEnqueueCommandBufferKHR", extension_run_command_buffer, 0, false},
    {"clEnqueueMemcpyINTEL", extension_copy, 4, false},
    {"clEnqueueMemFillINTEL", extension_fill, 4, false},
    {"clEnqueueMemsetINTEL", extension_fill, 3, false},
    {"clEnqueueMigrateMemINTEL", extension_migrate, 2, false},
    {"clHostMemAllocINTEL", extension_allocate, 2, true},
    {"clDeviceMemAllocINTEL", extension_allocate, 3, true},
    {"clSharedMemAllocINTEL", extension_allocate, 3, true},
    {"clMemFreeINTEL", extension_free, 1, false},
    {"clMemBlockingFreeINTEL", extension_free, 1, false},
    {"clGetKernelSubGroupInfoKHR", NULL, 0, false},
    {"clGetKernelSubGroupInfo", NULL, 0, false},
    {"clSetProgramReleaseCallback", NULL, 0, false},
};

static void *give_up_on(const cl_icd_dispatch *next, const char *name, void *real)
{
    /* Loaders ask drivers for functions too, and those see no buffer. */
    if (!strcasestr(name, "Icd"))
        order_stop(name);
    if (strncmp(name, "clCreateProgram", strlen("clCreateProgram")) == 0)
        return real;
    if (strstr(name, "Kernel")) {
        log_note("pool: off: the application uses %s", name);
        kernel_stop_recycling();
    }
    if (strstr(name, "Program") || strstr(name, "GlobalVariable") || strstr(name, "HostPipe")) {
        log_note("cache: off: the application uses %s", name);
        request_stop_caching(REASON_UNKNOWN_EXTENSION);
        static const struct extension unknown = {"", use_any_program, 0, true};
        void *wrapper = binding_wrap((struct binding){&unknown, next, real});
        return wrapper ? wrapper : real;
    }
    return real;
}

void *extensions_wrap(const cl_icd_dispatch *next, const char *name, void *real)
{
    if (!real || !name)
        return real;
    /* Some drivers hand out core functions this way too. */
    int slot = door_slot_of(name);
    if (slot >= 0 && door_function(next, slot))
        return door_function(&((const struct door *)next)->entrance, slot);
    for (const struct extension *row = extensions; row < extensions + COUNT_OF(extensions); row++) {
        if (strcmp(row->name, name) == 0) {
            void *wrapper = row->handle ? binding_wrap((struct binding){row, next, real}) : real;
            return wrapper ? wrapper : give_up_on(next, name, real);
        }
    }
    return give_up_on(next, name, real);
}

void *handle_clGetExtensionFunctionAddress(const cl_icd_dispatch *next, const char *name)
{
    if (name && strcmp(name, DOOR_PROBE) == 0)
        return (void *)next;
    return extensions_wrap(next, name, next->clGetExtensionFunctionAddress(name));
}

void *handle_clGetExtensionFunctionAddressForPlatform(const cl_icd_dispatch *next, cl_platform_id platform,
                                                      const char *name)
{
    return extensions_wrap(next, name, next->clGetExtensionFunctionAddressForPlatform(platform, name));
}
