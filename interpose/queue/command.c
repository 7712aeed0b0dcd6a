#include "queue/command.h"

#include "base/clock.h"
#include "base/process.h"
#include "queue/kernel_limits.h"
#include "queue/long_wait.h"

#define INLINE static inline __attribute__((always_inline))
#define LONGEST_WAIT_LIST 64

/* Our own time in a launch includes writing its event, so each event carries earlier measurements. They are
 * the process's, since a thread may launch only once. */
static _Atomic uint64_t usual_own_cost;
static THREAD_LOCAL uint32_t launches;

/* The place within each run varies, or an application with a period of 2, 4 or 8 would show only one phase.
 */
INLINE bool is_sample(uint64_t count)
{
    uint64_t run = count >> TRACE_SAMPLE_RUN_BITS, place = count - (run << TRACE_SAMPLE_RUN_BITS);
    return count < TRACE_SAMPLE_FIRST ||
           place == run * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TRACE_SAMPLE_RUN_BITS);
}

INLINE struct timer *choose_timer(const struct command *command)
{
    struct timer *timer = trace_wants(TRACE_EVENT_DEVICE) ? queue_timer(command->queue) : NULL;
    if (!timer || trace_mode() == TRACE_DEVICE)
        return timer;
    uint64_t count =
        command->kernel ? kernel_count_launch(command->kernel) : queue_count_command(command->queue);
    return is_sample(count) ? timer : NULL;
}

void command_record_waits(uint64_t seq, cl_uint count, const cl_event *events)
{
    KEEP_ERRNO;
    for (cl_uint i = 0; events && i < count && i < LONGEST_WAIT_LIST && trace_wants(TRACE_EVENT_DEPENDS); i++)
        trace.depends(&(struct trace_depends){seq, events[i]});
}

/* A call's own event is written when it returns, so this is all that tells of one that never does. Returns
 * what long_wait_end takes. */
static unsigned begin_blocking(const char *kind, cl_command_queue handle, uint64_t seq)
{
    KEEP_ERRNO;
    if (trace_wants(TRACE_EVENT_BLOCKING))
        trace.blocking(&(struct trace_blocking){kind, handle, seq});
    return long_wait_begin();
}

INLINE cl_event *watch(struct command *command, const cl_icd_dispatch *next, cl_command_queue handle,
                       bool blocking, EVENT_PARAMETERS)
{
    command->entered = command->is_launch && is_sample(launches++) ? clock_now() : 0;
    command->seq = trace_next_seq();
    if (wait_count)
        command_record_waits(command->seq, wait_count, waits);
    command->wait = blocking ? begin_blocking("transfer", handle, command->seq) : 0;
    command->next = next;
    command->handle = handle;
    command->queue = queue_find(handle);
    command->timer = choose_timer(command);
    command->own_event = NULL;
    command->event = command->timer && !event ? &command->own_event : event;
    command->called = clock_now();
    return command->event;
}

cl_event *command_watch(struct command *command, const cl_icd_dispatch *next, cl_command_queue handle,
                        bool blocking, EVENT_PARAMETERS)
{
    return watch(command, next, handle, blocking, EVENT_ARGUMENTS);
}

/* The one that the application got, which later wait lists may name. */
INLINE cl_event event_of(const struct command *command, cl_int status)
{
    return command->event && command->event != &command->own_event && status == CL_SUCCESS ? *command->event
                                                                                           : NULL;
}

INLINE cl_device_id device_of(const struct command *command, cl_int status)
{
    cl_device_id device = queue_device(command->queue);
    if (!device && status == CL_SUCCESS)
        command->next->clGetCommandQueueInfo(command->handle, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
    return device;
}

INLINE void time_on_device(const struct command *command, uint64_t returned, bool blocking)
{
    cl_event event = *command->event;
    if (event && (event == command->own_event || command->next->clRetainEvent(event) == CL_SUCCESS))
        timer_add(command->timer,
                  (struct timed_command){event, command->seq, command->called, returned, blocking});
}

static void collect_after_wait(struct queue *queue)
{
    if (trace_mode() == TRACE_HOST)
        return;
    if (queue_timer(queue))
        timer_collect(queue_timer(queue));
    timer_collect_own();
}

/* The median, so that one preemption is not charged to a whole run of launches. */
static void note_own_cost(uint64_t ns)
{
    static _Atomic uint64_t latest, earlier;
    uint64_t b = atomic_exchange(&latest, ns), c = atomic_exchange(&earlier, b);
    uint64_t low = ns < b ? ns : b, high = ns < b ? b : ns;
    usual_own_cost = !c ? ns : c < low ? low : c > high ? high : c;
}

/* With a wrong work_dim, nothing says how long the array is. */
INLINE void copy_sizes(uint64_t copy[3], const size_t *sizes, cl_uint work_dim)
{
    cl_uint count = sizes && work_dim <= 3 ? work_dim : 0;
    copy[0] = count > 0 ? sizes[0] : 0;
    copy[1] = count > 1 ? sizes[1] : 0;
    copy[2] = count > 2 ? sizes[2] : 0;
}

INLINE void record_launch(struct command *command, const char *name, const struct launch_shape *shape,
                          cl_int status)
{
    uint64_t returned = clock_now();
    KEEP_ERRNO;
    struct kernel *kernel = command->kernel;
    /* Field by field: an initialiser would first clear it all, with an instruction that is slow to start. */
    struct trace_launch event;
    event.seq = command->seq;
    event.event_handle = event_of(command, status);
    event.kernel = kernel ? kernel_name(kernel) : name;
    event.kernel_size = kernel ? kernel->family->name_size : strlen(name) + 1;
    event.returned = returned;
    event.caller = trace_caller;
    event.queue = command->handle;
    event.device = device_of(command, status);
    bool is_fresh = kernel && limits_are_fresh(kernel, &event);
    event.program = is_fresh ? kernel->family->traced_program
                    : kernel ? trace_program(kernel->program_handle)
                             : 0;
    event.work_dim = shape->work_dim;
    copy_sizes(event.global, shape->global, shape->work_dim);
    copy_sizes(event.local, shape->local, shape->work_dim);
    event.host_ns = returned - command->called;
    event.args = (struct trace_arguments){0};
    if (kernel)
        kernel_take_arguments(kernel, &event.args);
    event.first = kernel && status == CL_SUCCESS && kernel_claim_first_launch(kernel);
    event.status = status;
    event.shim_ns = usual_own_cost;
    if (!event.shim_ns && command->entered)
        event.shim_ns = clock_now() - command->entered - event.host_ns;
    /* Before anything slow, since the event's stamp stands for the call's return. */
    uint64_t occasional_ns = trace.launch(&event);
    if (status == CL_SUCCESS && kernel && !is_fresh)
        occasional_ns += limits_record(kernel, &event);
    if (status == CL_SUCCESS && kernel &&
        !kernel_launch_is_routine(kernel, shape->work_dim, shape->offset, shape->global, shape->local))
        kernel_launched(kernel, shape->work_dim, shape->offset, shape->global, shape->local);
    if (command->timer && status == CL_SUCCESS)
        time_on_device(command, returned, false);
    if (command->entered)
        note_own_cost(clock_now() - command->entered - event.host_ns - occasional_ns);
}

void command_record_launch(struct command *command, const char *name, const struct launch_shape *shape,
                           cl_int status)
{
    record_launch(command, name, shape, status);
}

/* The handle to give to the driver; NULL if the launch fails for want of arguments. */
INLINE cl_kernel kernel_to_launch(struct kernel *record, cl_kernel kernel)
{
    return !record || kernel_is_ready(record) ? kernel : kernel_unready_twin(record);
}

INLINE void release_if_twin(const cl_icd_dispatch *next, cl_kernel launched, cl_kernel kernel)
{
    if (launched && launched != kernel)
        next->clReleaseKernel(launched);
}

/* What `start` and `end` do is written out here, so that a recorded launch is one function. */
cl_int command_launch(const cl_icd_dispatch *next, cl_command_queue queue, cl_kernel kernel, cl_uint work_dim,
                      const size_t *offset, const size_t *global, const size_t *local, EVENT_PARAMETERS)
{
    struct command command;
    struct kernel *record = command.kernel = kernel_find(kernel);
    cl_kernel launched = kernel_to_launch(record, kernel);
    bool watched = command_launches_are_watched();
    command.is_launch = true;
    event = watched ? watch(&command, next, queue, false, EVENT_ARGUMENTS) : event;
    cl_int status = record && !launched ? CL_INVALID_KERNEL_ARGS
                                        : next->clEnqueueNDRangeKernel(queue, launched, work_dim, offset,
                                                                       global, local, EVENT_ARGUMENTS);
    release_if_twin(next, launched, kernel);
    if (watched)
        record_launch(&command, "(unknown)", &(struct launch_shape){work_dim, offset, global, local}, status);
    else if (record && status == CL_SUCCESS)
        kernel_launched(record, work_dim, offset, global, local);
    return status;
}

cl_int command_task(const cl_icd_dispatch *next, cl_command_queue queue, cl_kernel kernel, EVENT_PARAMETERS)
{
    static const size_t one = 1;
    struct kernel *record = kernel_find(kernel);
    if (!command_launches_are_watched() && kernel_launch_is_routine(record, 1, NULL, &one, &one))
        return next->clEnqueueTask(queue, kernel, EVENT_ARGUMENTS);
    cl_kernel launched = kernel_to_launch(record, kernel);
    struct command command;
    event = command_start_launch(&command, next, queue, record, EVENT_ARGUMENTS);
    cl_int status =
        record && !launched ? CL_INVALID_KERNEL_ARGS : next->clEnqueueTask(queue, launched, EVENT_ARGUMENTS);
    release_if_twin(next, launched, kernel);
    return command_end_launch(&command, "(unknown)", (struct launch_shape){1, NULL, &one, &one}, status);
}

static uint64_t bytes_of(const cl_icd_dispatch *next, const struct extent *extent)
{
    uint64_t bytes = extent->bytes;
    if (extent->region) {
        size_t element = 1;
        if (extent->image)
            next->clGetImageInfo(extent->image, CL_IMAGE_ELEMENT_SIZE, sizeof element, &element, NULL);
        bytes = element * extent->region[0] * extent->region[1] * extent->region[2];
    }
    for (cl_uint i = 0; i < extent->count; i++) {
        size_t size = extent->sizes ? extent->sizes[i] : 0;
        if (extent->memories)
            next->clGetMemObjectInfo(extent->memories[i], CL_MEM_SIZE, sizeof size, &size, NULL);
        bytes += size;
    }
    return bytes;
}

void command_record_transfer(struct command *command, const char *kind, const struct extent *extent,
                             bool blocking, cl_int status)
{
    uint64_t returned = clock_now();
    KEEP_ERRNO;
    struct trace_transfer event = {
        .seq = command->seq,
        .kind = kind,
        .queue = command->handle,
        .device = device_of(command, status),
        .bytes = status == CL_SUCCESS ? bytes_of(command->next, extent) : 0,
        .blocking = blocking,
        .host_ns = returned - command->called,
        .status = status,
        .host = extent->host,
        .event_handle = event_of(command, status),
    };
    trace.transfer(&event);
    long_wait_end(command->wait);
    if (command->timer && status == CL_SUCCESS)
        time_on_device(command, returned, blocking);
    if (blocking)
        collect_after_wait(command->queue);
}

static void record_wait(const char *kind, cl_command_queue handle, uint64_t called)
{
    KEEP_ERRNO;
    trace.wait(&(struct trace_wait){kind, handle, clock_now() - called});
}

/* Even without a session, a timer may still hold commands from one that has ended. */
static bool waits_are_watched(void)
{
    return trace_wants(TRACE_EVENT_WAIT) || trace_mode() > TRACE_HOST;
}

static cl_int after_wait(cl_int status)
{
    carrier_after_wait();
    return status;
}

static cl_int end_wait(const char *kind, cl_command_queue handle, unsigned wait, uint64_t called,
                       cl_int status)
{
    KEEP_ERRNO;
    record_wait(kind, handle, called);
    long_wait_end(wait);
    collect_after_wait(queue_find(handle));
    return after_wait(status);
}

/* Apart, so that a wait that nobody watches saves no registers. */
__attribute__((noinline)) static cl_int watch_finish(const cl_icd_dispatch *next, cl_command_queue handle)
{
    unsigned wait = begin_blocking("finish", handle, 0);
    uint64_t called = clock_now();
    return end_wait("finish", handle, wait, called, next->clFinish(handle));
}

cl_int command_finish(const cl_icd_dispatch *next, cl_command_queue handle)
{
    return waits_are_watched() ? watch_finish(next, handle) : after_wait(next->clFinish(handle));
}

cl_int command_flush(const cl_icd_dispatch *next, cl_command_queue handle)
{
    if (!trace_wants(TRACE_EVENT_WAIT))
        return next->clFlush(handle);
    uint64_t called = clock_now();
    cl_int status = next->clFlush(handle);
    record_wait("flush", handle, called);
    return status;
}

__attribute__((noinline)) static cl_int watch_events(const cl_icd_dispatch *next, cl_uint count,
                                                     const cl_event *events)
{
    /* Asked first, because a completion callback may release the event. */
    cl_command_queue handle = count && events ? queue_of_event(next, events[count - 1]) : NULL;
    command_record_waits(0, count, events);
    unsigned wait = begin_blocking("events", handle, 0);
    uint64_t called = clock_now();
    return end_wait("events", handle, wait, called, next->clWaitForEvents(count, events));
}

cl_int command_wait_for_events(const cl_icd_dispatch *next, cl_uint count, const cl_event *events)
{
    return waits_are_watched() ? watch_events(next, count, events)
                               : after_wait(next->clWaitForEvents(count, events));
}
