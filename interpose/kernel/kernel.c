#include "kernel/kernel.h"

#include "base/clock.h"
#include "base/process.h"
#include "kernel/arguments.h"
#include "kernel/pool.h"
#include "kernel/record.h"
#include "program/cache.h"
#include "program/carrier.h"
#include "program/catchup.h"
#include "trace/front.h"

#include <stdlib.h>
#include <string.h>

static atomic_bool stopped;

void kernel_stop_recycling(void)
{
    stopped = true;
}

static bool recycling(void)
{
    return settings.pool && !atomic_load_explicit(&stopped, memory_order_relaxed);
}

static bool differs_from_entry(const struct kernel *kernel)
{
    if (!kernel->standin)
        return false;
    return !kernel->recorded ||
           (kernel->recorded->answers.data &&
            kernel->argument_count != fields_number(kernel->recorded->answers, ANSWERS_ARGUMENT_COUNT));
}

/* For a stand-in that turns out not to match its entry. True if the source has taken over; a cached link has
 * none. */
static bool reject(struct program *program, struct standin *standin)
{
    NO_CANCELLATION;
    cache_distrust(standin->key);
    return catchup_program_for(program, standin, NEED_SOURCE_ALONE) != standin->handle;
}

/* A reference to the stand-in that kernels come from, or NULL if they come from the program itself. */
static struct standin *maker_of_kernels(struct program *program)
{
    struct standin *standin = program_standin(program);
    if (!standin || catchup_program_for(program, standin, NEED_KERNELS) == standin->handle)
        return standin;
    standin_release(standin);
    return NULL;
}

__attribute__((noinline)) static cl_kernel create_new(const cl_icd_dispatch *next, cl_program source,
                                                      const char *name, cl_int *status_out)
{
    KEEP_ERRNO;
    cl_int status = CL_SUCCESS;
    struct program *program = program_find(source);
    struct standin *standin = maker_of_kernels(program);
    cl_kernel handle =
        standin ? standin_create_kernel(standin, name, &status) : next->clCreateKernel(source, name, &status);
    struct kernel *kernel = handle && program ? record_add(next, handle, program, standin, name) : NULL;
    bool lacks_it =
        status == CL_INVALID_KERNEL_NAME && name && standin && answers_find_kernel(&standin->answers, name);
    if (standin && (lacks_it || (kernel && differs_from_entry(kernel))) && reject(program, standin)) {
        if (kernel)
            record_destroy(kernel);
        handle = create_new(next, source, name, &status);
    }
    standin_release(standin);
    driver_set_status(status_out, status);
    return handle;
}

static cl_kernel hand_over(struct kernel *kernel, cl_int *status)
{
    kernel->use++;
    kernel->traced = (struct trace_arguments){0};
    atomic_store_explicit(&kernel->unlaunched, true, memory_order_relaxed);
    atomic_store_explicit(&kernel->references, 1, memory_order_relaxed);
    driver_set_status(status, CL_SUCCESS);
    return kernel->handle;
}

static void trace_creation(cl_program program, const char *name, bool recycled, uint64_t took)
{
    KEEP_ERRNO;
    trace.kernel_create(&(struct trace_kernel_create){
        .kernel = name, .recycled = recycled, .host_ns = took, .program = trace_program(program)});
}

LANE_INLINE struct kernel *take_parked(cl_program program, const char *name)
{
    if (!name || !recycling())
        return NULL;
    size_t bucket = record_bucket(program, name);
    return lane_take(pool_own_lane(), bucket, program, name) ?: pool_take_from_others(program, name);
}

__attribute__((noinline)) static cl_kernel create_traced(const cl_icd_dispatch *next, cl_program program,
                                                         const char *name, cl_int *status)
{
    uint64_t started = clock_now();
    struct kernel *parked = take_parked(program, name);
    cl_kernel handle = parked ? hand_over(parked, status) : create_new(next, program, name, status);
    if (handle)
        trace_creation(program, name, parked != NULL, clock_now() - started);
    return handle;
}

cl_kernel kernel_create(const cl_icd_dispatch *next, cl_program program, const char *name, cl_int *status)
{
    if (trace_wants(TRACE_EVENT_KERNEL_CREATE))
        return create_traced(next, program, name, status);
    struct kernel *parked = take_parked(program, name);
    return parked ? hand_over(parked, status) : create_new(next, program, name, status);
}

static uintptr_t place_in_entry(const cl_kernel *handle)
{
    const struct kernel *kernel = kernel_find(*handle);
    return kernel && kernel->recorded ? (uintptr_t)kernel->recorded->name.data : 0;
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
        struct kernel *kernel = named ? record_add(next, handles[i], program, standin, name.data) : NULL;
        if (kernel)
            kernel->never_parks = true;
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
    if (created && !add_records(next, handles, created, program, standin) && standin &&
        reject(program, standin)) {
        for (cl_uint i = 0; i < created; i++)
            kernel_release(next, handles[i]);
        status = kernel_create_all(next, source, capacity, handles, count_out);
        created = 0;
    }
    standin_release(standin);
    uint64_t each = created ? (clock_now() - started) / created : 0;
    for (cl_uint i = 0; i < created && trace_wants(TRACE_EVENT_KERNEL_CREATE); i++) {
        const struct kernel *kernel = kernel_find(handles[i]);
        trace_creation(source, kernel ? kernel_name(kernel) : "", false, each);
    }
    return status;
}

cl_kernel kernel_clone(const cl_icd_dispatch *next, cl_kernel handle, cl_int *status)
{
    KEEP_ERRNO;
    uint64_t started = clock_now();
    struct kernel *kernel = kernel_find(handle);
    /* The buffers of earlier uses may be gone by now, and a driver may look at them as it copies. */
    if (kernel && kernel->unlaunched)
        arguments_clear_buffers(kernel, true);
    cl_kernel copy = next->clCloneKernel(handle, status);
    struct kernel *clone =
        kernel && copy ? record_add(next, copy, kernel->program, kernel->standin, kernel_name(kernel)) : NULL;
    if (!clone)
        return copy;
    clone->use = kernel->use;
    clone->unlaunched = kernel->unlaunched;
    clone->never_parks = true;
    memcpy(clone->arguments, kernel->arguments, clone->argument_count * sizeof *clone->arguments);
    if (trace_wants(TRACE_EVENT_KERNEL_CREATE))
        trace_creation(clone->program_handle, kernel_name(clone), false, clock_now() - started);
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

/* Hiding a kernel's last use relies on how its driver treats arguments. Where that is not known, only a
 * kernel that is still as new will do: an FPGA's runtime crashes on a null buffer, and ties a kernel to the
 * memory bank of its first one. */
static bool make_reusable(struct kernel *kernel)
{
    if (!kernel->quirks->checks_arguments)
        return !kernel->last_shape && arguments_are_untouched(kernel);
    return kernel->quirks->frees_arguments || arguments_clear_buffers(kernel, false);
}

static bool park(struct kernel *kernel)
{
    return recycling() && !atomic_load_explicit(&kernel->never_parks, memory_order_relaxed) &&
           kernel->use < UINT32_MAX && kernel->generation == program_generation(kernel->program) &&
           make_reusable(kernel) && lane_park(pool_own_lane(), kernel);
}

cl_int kernel_release(const cl_icd_dispatch *next, cl_kernel handle)
{
    struct kernel *kernel = kernel_find(handle);
    if (!kernel)
        return next->clReleaseKernel(handle);
    int references = atomic_load_explicit(&kernel->references, memory_order_acquire);
    if (references == 0)
        return CL_INVALID_KERNEL;
    /* With one reference nobody else may touch the count, which spares a locked instruction. */
    if (references > 1 && atomic_fetch_sub(&kernel->references, 1) > 1)
        return next->clReleaseKernel(handle);
    atomic_store_explicit(&kernel->references, 0, memory_order_relaxed);
    return park(kernel) ? CL_SUCCESS : record_destroy(kernel);
}

void kernel_never_park(cl_kernel handle)
{
    struct kernel *kernel = kernel_find(handle);
    if (kernel)
        kernel->never_parks = true;
}

void kernel_drain(const struct program *program)
{
    for (struct kernel *kernel = program ? pool_drain(program) : NULL, *next; kernel; kernel = next) {
        next = kernel->next_parked;
        record_destroy(kernel);
    }
}

bool kernel_has_its_arguments(const struct kernel *kernel)
{
    return !arguments_have_stale(kernel) || stopped;
}

cl_kernel kernel_unready_twin(struct kernel *kernel)
{
    return record_twin(kernel, true);
}

void kernel_launched(struct kernel *kernel, cl_uint work_dim, const size_t *offset, const size_t *global,
                     const size_t *local)
{
    if (atomic_load_explicit(&kernel->unlaunched, memory_order_relaxed))
        atomic_store_explicit(&kernel->unlaunched, false, memory_order_relaxed);
    uint64_t shape =
        kernel->carrier ? carrier_shape(kernel->family->hash, work_dim, offset, global, local) : 1;
    if (shape == kernel->last_shape)
        return;
    kernel->last_shape = shape;
    if (kernel->carrier) {
        NO_CANCELLATION;
        carrier_note_launch(kernel->carrier, shape);
    }
    kernel_claim_first_launch(kernel);
}

uint64_t kernel_count_launch(struct kernel *kernel)
{
    return atomic_fetch_add_explicit(&kernel->family->samples, 1, memory_order_relaxed);
}
