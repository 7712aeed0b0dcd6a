#include "queue/queue.h"

#include "base/log.h"
#include "base/process.h"
#include "driver/device.h"
#include "driver/quirks.h"
#include "queue/device_clock.h"
#include "trace/front.h"

#include <stdlib.h>
#include <string.h>

struct handle_map queue_records;
/* Spares event queries a call to the driver in every process that times nothing. */
static atomic_bool any_timed;

uint64_t queue_count_command(struct queue *queue)
{
    return queue ? atomic_fetch_add_explicit(&queue->commands, 1, memory_order_relaxed) : 0;
}

cl_command_queue queue_of_event(const cl_icd_dispatch *next, cl_event event)
{
    KEEP_ERRNO;
    cl_command_queue handle;
    cl_int status = next->clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof handle, &handle, NULL);
    return status == CL_SUCCESS ? handle : NULL;
}

static bool timing_is_on(void)
{
    return trace_mode() == TRACE_SAMPLED || trace_mode() == TRACE_DEVICE;
}

static bool should_add_profiling(cl_command_queue_properties flags)
{
    return timing_is_on() && !(flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE));
}

static struct queue *record_for(cl_command_queue handle)
{
    struct queue *queue = queue_find(handle);
    if (queue)
        return queue;
    queue = calloc(1, sizeof *queue);
    if (queue && handle_map_add(&queue_records, handle, queue))
        return queue;
    free(queue);
    return NULL;
}

/* `asked` is the application's list if we added profiling, else NULL. False without memory. */
static bool remember(const cl_icd_dispatch *next, cl_command_queue handle, cl_device_id device,
                     cl_command_queue_properties flags, const struct queue_properties *asked)
{
    KEEP_ERRNO;
    struct queue *queue = record_for(handle);
    if (!queue)
        return false;
    bool profiled =
        asked || (flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)) == CL_QUEUE_PROFILING_ENABLE;
    if (profiled && timing_is_on() && !queue->timer)
        queue->timer = timer_new();
    queue->device = device;
    queue->timed = profiled && timing_is_on() && queue->timer;
    queue->hidden = asked != NULL;
    if (asked)
        queue->asked = *asked;
    atomic_store(&queue->references, 1);
    atomic_store(&queue->commands, 0);
    if (queue->timed)
        timer_open(queue->timer, next, flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    if (queue->timed || queue->hidden)
        atomic_store(&any_timed, true);
    return true;
}

/* For a queue made with more than was asked. False if it has to be made again, as asked. */
static bool adopt_profiled(const cl_icd_dispatch *next, cl_command_queue handle, cl_device_id device,
                           cl_command_queue_properties flags, const struct queue_properties *asked)
{
    if (handle && remember(next, handle, device, flags, asked))
        return true;
    if (handle)
        next->clReleaseCommandQueue(handle);
    log_note("trace: a queue is not timed: it could not be created with profiling");
    return false;
}

cl_command_queue queue_create(const cl_icd_dispatch *next, cl_context context, cl_device_id device,
                              cl_command_queue_properties properties, cl_int *status)
{
    cl_command_queue handle;
    if (should_add_profiling(properties)) {
        handle = next->clCreateCommandQueue(context, device, properties | CL_QUEUE_PROFILING_ENABLE, status);
        if (adopt_profiled(next, handle, device, properties, &(struct queue_properties){0}))
            return handle;
    }
    handle = next->clCreateCommandQueue(context, device, properties, status);
    if (handle && trace_loaded())
        remember(next, handle, device, properties, NULL);
    return handle;
}

/* False if the list is too long. */
static bool copy_list(const cl_queue_properties *properties, struct queue_properties *list)
{
    *list = (struct queue_properties){0};
    if (!properties)
        return true;
    size_t length = 0;
    while (length < QUEUE_MAX_PROPERTIES && properties[length])
        length += 2;
    if (length >= QUEUE_MAX_PROPERTIES)
        return false;
    list->count = length + 1;
    memcpy(list->words, properties, list->count * sizeof *properties);
    return true;
}

/* Adds CL_QUEUE_PROPERTIES if the list has none. */
static cl_queue_properties *flags_in(struct queue_properties *list)
{
    cl_queue_properties *pair = list->words;
    while (*pair && *pair != CL_QUEUE_PROPERTIES)
        pair += 2;
    *pair = CL_QUEUE_PROPERTIES;
    return pair + 1;
}

cl_command_queue queue_create_with_properties(const cl_icd_dispatch *next, queue_creator create,
                                              cl_context context, cl_device_id device,
                                              const cl_queue_properties *properties, cl_int *status)
{
    if (!trace_loaded())
        return create(context, device, properties, status);
    struct queue_properties asked;
    bool understood = copy_list(properties, &asked);
    struct queue_properties changed = asked;
    cl_command_queue_properties flags = *flags_in(&changed);
    cl_command_queue handle;
    if (understood && should_add_profiling(flags)) {
        *flags_in(&changed) |= CL_QUEUE_PROFILING_ENABLE;
        handle = create(context, device, changed.words, status);
        if (adopt_profiled(next, handle, device, flags, &asked))
            return handle;
    }
    handle = create(context, device, properties, status);
    if (handle)
        remember(next, handle, device, flags, NULL);
    return handle;
}

cl_int queue_retain(const cl_icd_dispatch *next, cl_command_queue handle)
{
    cl_int status = next->clRetainCommandQueue(handle);
    struct queue *queue = status == CL_SUCCESS ? queue_find(handle) : NULL;
    if (queue)
        atomic_fetch_add(&queue->references, 1);
    return status;
}

cl_int queue_release(const cl_icd_dispatch *next, cl_command_queue handle)
{
    struct queue *queue = queue_find(handle);
    if (queue && atomic_fetch_sub(&queue->references, 1) == 1 && queue->timed) {
        KEEP_ERRNO;
        timer_close(queue->timer);
    }
    return next->clReleaseCommandQueue(handle);
}

static cl_int answer_property_list(const cl_icd_dispatch *next, cl_command_queue handle,
                                   const struct queue_properties *asked, size_t size, void *value,
                                   size_t *size_out)
{
    size_t needed = 0;
    /* Drivers before 3.0 refuse the query, and some keep no list. */
    if (next->clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &needed) != CL_SUCCESS ||
        !needed)
        return next->clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES_ARRAY, size, value, size_out);
    needed = asked->count * sizeof *asked->words;
    if (value && size < needed)
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, asked->words, needed);
    if (size_out)
        *size_out = needed;
    return CL_SUCCESS;
}

cl_int queue_get_info(const cl_icd_dispatch *next, cl_command_queue handle, cl_command_queue_info name,
                      size_t size, void *value, size_t *size_out)
{
    struct queue *queue = queue_find(handle);
    bool hidden = queue && queue->hidden;
    if (hidden && name == CL_QUEUE_PROPERTIES_ARRAY)
        return answer_property_list(next, handle, &queue->asked, size, value, size_out);
    /* With some drivers each event holds its queue. */
    if (name == CL_QUEUE_REFERENCE_COUNT && queue_timer(queue)) {
        KEEP_ERRNO;
        timer_collect(queue->timer);
    }
    cl_int status = next->clGetCommandQueueInfo(handle, name, size, value, size_out);
    if (hidden && name == CL_QUEUE_PROPERTIES && status == CL_SUCCESS && value) {
        cl_command_queue_properties flags;
        memcpy(&flags, value, sizeof flags);
        flags &= ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
        memcpy(value, &flags, sizeof flags);
    }
    return status;
}

static bool anything_is_timed(void)
{
    return atomic_load_explicit(&any_timed, memory_order_relaxed);
}

/* A call from inside the callback would have us ask for the event's times, and wait for ourselves. */
void queue_expect_callback(const cl_icd_dispatch *next, cl_event event)
{
    struct queue *queue = anything_is_timed() ? queue_find(queue_of_event(next, event)) : NULL;
    if (!queue_timer(queue))
        return;
    KEEP_ERRNO;
    const struct device *device = device_describe(next, queue->device);
    if (device && device->driver_major < device->quirks->callbacks_lock_before &&
        atomic_exchange(&queue->timed, false)) {
        log_note("trace: a queue is timed no longer: this driver locks an event during its callbacks");
        timer_close(queue->timer);
    }
}

cl_int queue_get_event_info(const cl_icd_dispatch *next, cl_event event, cl_event_info name, size_t size,
                            void *value, size_t *size_out)
{
    cl_int status = next->clGetEventInfo(event, name, size, value, size_out), answer;
    if (!anything_is_timed() || status != CL_SUCCESS || !value ||
        (name != CL_EVENT_REFERENCE_COUNT && name != CL_EVENT_COMMAND_EXECUTION_STATUS))
        return status;
    KEEP_ERRNO;
    memcpy(&answer, value, sizeof answer);
    if (name == CL_EVENT_REFERENCE_COUNT) {
        struct timer *timer = queue_timer(queue_find(queue_of_event(next, event)));
        answer -= timer && answer > 1 && timer_holds(timer, event);
        memcpy(value, &answer, sizeof answer);
    } else if (answer == CL_COMPLETE) {
        /* Polling is this application's way to wait. */
        timer_collect_own();
    }
    return status;
}

/* A driver that keeps no times answers alike whether the queue has profiling or not. */
static bool keeps_no_times(const cl_icd_dispatch *next, cl_event event)
{
    cl_ulong end;
    return next->clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL) ==
               CL_SUCCESS &&
           device_clock_is_placeholder(end);
}

cl_int queue_get_event_profiling_info(const cl_icd_dispatch *next, cl_event event, cl_profiling_info name,
                                      size_t size, void *value, size_t *size_out)
{
    struct queue *queue = anything_is_timed() ? queue_find(queue_of_event(next, event)) : NULL;
    if (queue && queue->hidden && !keeps_no_times(next, event))
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    return next->clGetEventProfilingInfo(event, name, size, value, size_out);
}
