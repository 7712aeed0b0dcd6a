#include "kernel/record.h"

#include "base/clock.h"
#include "base/handle_map.h"
#include "base/process.h"
#include "jobs/shapes.h"
#include "kernel/pool.h"
#include "program/standin.h"
#include "recipe/answers.h"
#include "trace/front.h"

#include <stdlib.h>
#include <string.h>

struct handle_map kernel_records;
static atomic_bool stopped;

struct kernel *kernel_find(cl_kernel handle)
{
    return handle_map_find(&kernel_records, handle);
}

const char *kernel_name(const struct kernel *kernel)
{
    return kernel->family->name;
}

void kernel_stop_recycling(void)
{
    stopped = true;
}

static bool recycling(void)
{
    return settings.pool && !atomic_load_explicit(&stopped, memory_order_relaxed);
}

/* Our holds go first: the driver may free the program with its last kernel, and reuse the address. */
static cl_int destroy(struct kernel *kernel)
{
    const cl_icd_dispatch *next = kernel->next;
    cl_kernel handle = kernel->handle;
    handle_map_remove(&kernel_records, handle);
    program_remove_kernel(kernel->program);
    standin_release(kernel->standin);
    free(kernel);
    return next->clReleaseKernel(handle);
}

static struct kernel *add_record(const cl_icd_dispatch *next, cl_kernel handle, struct program *program,
                                 struct standin *standin, const char *name)
{
    cl_uint count;
    if (next->clGetKernelInfo(handle, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL) != CL_SUCCESS)
        return NULL;
    struct kernel *kernel = calloc(1, sizeof *kernel + count * sizeof *kernel->arguments);
    struct program_kernel *family = kernel ? program_add_kernel(program, name) : NULL;
    if (!family || !handle_map_add(&kernel_records, handle, kernel)) {
        if (family)
            program_remove_kernel(program);
        free(kernel);
        return NULL;
    }
    *kernel = (struct kernel){
        .handle = handle,
        .next = next,
        .references = 1,
        .owner = 1,
        .argument_count = count,
        .family = family,
        .shapes = program_shapes(program),
        .program_handle = program_handle(program),
        .program = program,
        .quirks = program_quirks(program),
        .standin = standin_retain(standin),
        .answers = standin ? answers_of_kernel(standin->answers, name) : span_of(NULL, 0),
    };
    return kernel;
}

static bool differs_from_entry(const struct kernel *kernel)
{
    if (!kernel->standin || !kernel->standin->source || kernel->quirks->keeps_kernel_answers)
        return false;
    return !kernel->answers.data ||
           kernel->argument_count != fields_number(kernel->answers, ANSWERS_ARGUMENT_COUNT);
}

/* A reference to the stand-in that kernels come from, or NULL if they come from the program itself. */
static struct standin *maker_of_kernels(struct program *program)
{
    struct standin *standin = program_standin(program);
    if (!standin || standin->executable)
        return standin;
    /* A compiled object has no kernels, and each driver has its own way of saying so. */
    standin_build_source(standin);
    standin_release(standin);
    return NULL;
}

__attribute__((noinline)) static cl_kernel create_new(const cl_icd_dispatch *next, cl_program source,
                                                      const char *name, cl_int *status)
{
    KEEP_ERRNO;
    struct program *program = program_find(source);
    struct standin *standin = maker_of_kernels(program);
    cl_kernel handle =
        standin ? standin_create_kernel(standin, name, status) : next->clCreateKernel(source, name, status);
    struct kernel *kernel = handle && program ? add_record(next, handle, program, standin, name) : NULL;
    if (kernel && differs_from_entry(kernel)) {
        destroy(kernel);
        program_reject_standin(program, standin);
        handle = create_new(next, source, name, status);
    }
    standin_release(standin);
    return handle;
}

static cl_kernel hand_over(struct kernel *kernel, cl_int *status)
{
    kernel->owner++;
    kernel->traced = (struct trace_arguments){0};
    atomic_store_explicit(&kernel->unlaunched, true, memory_order_relaxed);
    atomic_store_explicit(&kernel->references, 1, memory_order_relaxed);
    driver_set_status(status, CL_SUCCESS);
    return kernel->handle;
}

static void trace_creation(const char *name, bool recycled, uint64_t took)
{
    KEEP_ERRNO;
    trace.kernel_create(&(struct trace_kernel_create){name, recycled, took});
}

cl_kernel kernel_create(const cl_icd_dispatch *next, cl_program program, const char *name, cl_int *status)
{
    uint64_t started = trace_wants(TRACE_EVENT_KERNEL_CREATE) ? clock_now() : 0;
    struct kernel *parked = name && recycling() ? pool_take(program, name) : NULL;
    cl_kernel handle = parked ? hand_over(parked, status) : create_new(next, program, name, status);
    if (started && handle)
        trace_creation(name, parked != NULL, clock_now() - started);
    return handle;
}

static uintptr_t place_in_entry(const cl_kernel *handle)
{
    const struct kernel *kernel = kernel_find(*handle);
    if (!kernel)
        return 0;
    return (uintptr_t)(kernel->answers.data
                           ? kernel->answers.data
                           : answers_find_name(kernel->standin->answers, kernel_name(kernel)));
}

static int by_place_in_entry(const void *left, const void *right)
{
    uintptr_t first = place_in_entry(left), second = place_in_entry(right);
    return (first > second) - (first < second);
}

/* False if one of them differs from the entry. */
static bool add_records(const cl_icd_dispatch *next, cl_kernel *handles, cl_uint count,
                        struct program *program, struct standin *standin)
{
    bool as_recorded = true;
    for (cl_uint i = 0; i < count; i++) {
        struct buffer name = {0};
        bool named = answers_ask_kernel_name(next, handles[i], &name);
        const struct kernel *kernel =
            named ? add_record(next, handles[i], program, standin, name.data) : NULL;
        as_recorded &= !kernel || !differs_from_entry(kernel);
        buffer_free(&name);
    }
    /* Applications pick kernels by position, and a binary may list them in another order than its source. */
    if (standin)
        qsort(handles, count, sizeof *handles, by_place_in_entry);
    return as_recorded;
}

cl_int kernel_create_all(const cl_icd_dispatch *next, cl_program source, cl_uint capacity, cl_kernel *handles,
                         cl_uint *count_out)
{
    KEEP_ERRNO;
    uint64_t started = clock_now();
    struct program *program = program_find(source);
    struct standin *standin = maker_of_kernels(program);
    cl_uint own_count = 0, *count = count_out || !handles ? count_out : &own_count;
    cl_int status = standin ? standin_create_kernels(standin, capacity, handles, count)
                            : next->clCreateKernelsInProgram(source, capacity, handles, count);
    cl_uint created = status == CL_SUCCESS && program && handles && *count <= capacity ? *count : 0;
    if (created && !add_records(next, handles, created, program, standin)) {
        for (cl_uint i = 0; i < created; i++) {
            kernel_never_park(handles[i]);
            kernel_release(next, handles[i]);
        }
        program_reject_standin(program, standin);
        status = kernel_create_all(next, source, capacity, handles, count_out);
        created = 0;
    }
    standin_release(standin);
    uint64_t each = created ? (clock_now() - started) / created : 0;
    for (cl_uint i = 0; i < created && trace_wants(TRACE_EVENT_KERNEL_CREATE); i++) {
        const struct kernel *kernel = kernel_find(handles[i]);
        trace_creation(kernel ? kernel_name(kernel) : "", false, each);
    }
    return status;
}

cl_kernel kernel_twin(const struct kernel *kernel, bool with_local)
{
    cl_program program = kernel->standin ? kernel->standin->handle : kernel->program_handle;
    cl_kernel twin = kernel->next->clCreateKernel(program, kernel_name(kernel), NULL);
    for (cl_uint i = 0; twin && with_local && i < kernel->argument_count; i++) {
        const struct argument *argument = &kernel->arguments[i];
        if (argument->is_null && argument->owner == kernel->owner)
            kernel->next->clSetKernelArg(twin, i, argument->size, NULL);
    }
    return twin;
}

cl_kernel kernel_clone(const cl_icd_dispatch *next, cl_kernel handle, cl_int *status)
{
    KEEP_ERRNO;
    uint64_t started = clock_now();
    struct kernel *kernel = kernel_find(handle);
    /* Earlier owners' buffers may be gone by now, and a driver may look at them as it copies. */
    if (kernel && kernel->unlaunched)
        arguments_clear_buffers(kernel, true);
    cl_kernel copy = next->clCloneKernel(handle, status);
    struct kernel *clone =
        kernel && copy ? add_record(next, copy, kernel->program, kernel->standin, kernel_name(kernel)) : NULL;
    if (!clone)
        return copy;
    clone->owner = kernel->owner;
    clone->unlaunched = kernel->unlaunched;
    clone->unique = kernel->unique;
    memcpy(clone->arguments, kernel->arguments, clone->argument_count * sizeof *clone->arguments);
    if (trace_wants(TRACE_EVENT_KERNEL_CREATE))
        trace_creation(kernel_name(clone), false, clock_now() - started);
    return copy;
}

cl_int kernel_retain(const cl_icd_dispatch *next, cl_kernel handle)
{
    struct kernel *kernel = kernel_find(handle);
    if (kernel && kernel->references == 0)
        return CL_INVALID_KERNEL;
    cl_int status = next->clRetainKernel(handle);
    if (kernel && status == CL_SUCCESS)
        atomic_fetch_add(&kernel->references, 1);
    return status;
}

static bool park(struct kernel *kernel)
{
    return recycling() && !atomic_load_explicit(&kernel->unique, memory_order_relaxed) &&
           kernel->owner < UINT32_MAX &&
           (kernel->quirks->frees_arguments || arguments_clear_buffers(kernel, false)) && pool_park(kernel);
}

cl_int kernel_release(const cl_icd_dispatch *next, cl_kernel handle)
{
    struct kernel *kernel = kernel_find(handle);
    if (!kernel)
        return next->clReleaseKernel(handle);
    int references = atomic_load_explicit(&kernel->references, memory_order_acquire);
    if (references == 0)
        return CL_INVALID_KERNEL;
    /* With one reference nobody else may touch the count, which spares the common case a locked instruction.
     */
    if (references > 1 && atomic_fetch_sub(&kernel->references, 1) > 1)
        return next->clReleaseKernel(handle);
    atomic_store_explicit(&kernel->references, 0, memory_order_relaxed);
    return park(kernel) ? CL_SUCCESS : destroy(kernel);
}

void kernel_never_park(cl_kernel handle)
{
    struct kernel *kernel = kernel_find(handle);
    if (kernel)
        kernel->unique = true;
}

void kernel_drain(const struct program *program)
{
    for (struct kernel *kernel = program ? pool_drain(program) : NULL, *next; kernel; kernel = next) {
        next = kernel->next_parked;
        destroy(kernel);
    }
}

bool kernel_is_ready(struct kernel *kernel)
{
    return !atomic_load_explicit(&kernel->unlaunched, memory_order_relaxed) ||
           arguments_are_complete(kernel) || stopped;
}

cl_kernel kernel_unready_twin(struct kernel *kernel)
{
    return kernel->quirks->checks_arguments ? kernel_twin(kernel, true) : NULL;
}

bool kernel_claim_first_launch(struct kernel *kernel)
{
    return !atomic_load_explicit(&kernel->family->launched, memory_order_relaxed) &&
           !atomic_exchange(&kernel->family->launched, true);
}

bool kernel_launch_is_routine(cl_kernel handle, cl_uint work_dim, const size_t *offset, const size_t *global,
                              const size_t *local)
{
    const struct kernel *kernel = kernel_find(handle);
    return kernel && !atomic_load_explicit(&kernel->unlaunched, memory_order_relaxed) &&
           atomic_load_explicit(&kernel->family->launched, memory_order_relaxed) &&
           (!kernel->shapes ||
            (work_dim <= 3 && shapes_of_launch(kernel->family->hash, work_dim, offset, global, local) ==
                                  atomic_load_explicit(&kernel->last_shape, memory_order_relaxed)));
}

void kernel_launched(struct kernel *kernel, cl_uint work_dim, const size_t *offset, const size_t *global,
                     const size_t *local)
{
    if (atomic_load_explicit(&kernel->unlaunched, memory_order_relaxed))
        atomic_store_explicit(&kernel->unlaunched, false, memory_order_relaxed);
    if (kernel->shapes) {
        uint64_t shape = shapes_of_launch(kernel->family->hash, work_dim, offset, global, local);
        if (shape != atomic_load_explicit(&kernel->last_shape, memory_order_relaxed)) {
            atomic_store_explicit(&kernel->last_shape, shape, memory_order_relaxed);
            shapes_note(kernel->shapes, shape);
        }
    }
    kernel_claim_first_launch(kernel);
}

uint64_t kernel_count_launch(struct kernel *kernel)
{
    return atomic_fetch_add_explicit(&kernel->family->samples, 1, memory_order_relaxed);
}
