/* Queues and events. Every command is complete when its call returns. */
#include "base/clock.h"
#include "fake.h"

#include <string.h>

struct _cl_command_queue {
    struct object object;
    cl_context context;
    cl_device_id device;
    cl_command_queue_properties properties;
    size_t list_size; /* the properties as they were given, if as a list */
    cl_queue_properties list[3];
    _Atomic(cl_kernel) in_flight[MAX_IN_FLIGHT];
    atomic_uint launches;
};

struct _cl_event {
    struct object object;
    cl_command_queue queue;
    cl_command_type type;
    cl_ulong time;
};

static void set_in_flight(cl_command_queue queue, unsigned place, cl_kernel kernel)
{
    cl_kernel landed = atomic_exchange(&queue->in_flight[place % MAX_IN_FLIGHT], kernel);
    if (landed)
        object_drop(landed);
}

static cl_int finish(cl_command_queue queue)
{
    if (!object_is(queue, KIND_QUEUE))
        return CL_INVALID_COMMAND_QUEUE;
    for (unsigned i = 0; knobs.in_flight && i < MAX_IN_FLIGHT; i++)
        set_in_flight(queue, i, NULL);
    return CL_SUCCESS;
}

static cl_int flush(cl_command_queue queue)
{
    return object_is(queue, KIND_QUEUE) ? CL_SUCCESS : CL_INVALID_COMMAND_QUEUE;
}

static void destroy_queue(void *object)
{
    cl_command_queue queue = object;
    finish(queue);
    object_drop(queue->context);
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     cl_command_queue_properties properties, cl_int *status)
{
    if (!object_is(context, KIND_CONTEXT))
        return with_status(NULL, CL_INVALID_CONTEXT, status);
    if (devices_find(&context->devices, device) < 0)
        return with_status(NULL, CL_INVALID_DEVICE, status);
    if (properties & ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE)
        return with_status(NULL, CL_INVALID_QUEUE_PROPERTIES, status);
    cl_command_queue queue = object_new(KIND_QUEUE, sizeof *queue, destroy_queue);
    queue->context = object_hold(context);
    queue->device = device;
    queue->properties = properties;
    return with_status(queue, CL_SUCCESS, status);
}

static cl_command_queue create_queue_from_list(cl_context context, cl_device_id device,
                                               const cl_queue_properties *list, cl_int *status)
{
    bool any = list && list[0];
    if (any && (list[0] != CL_QUEUE_PROPERTIES || list[2]))
        return with_status(NULL, CL_INVALID_VALUE, status);
    cl_command_queue queue = create_queue(context, device, any ? list[1] : 0, status);
    if (queue && list) {
        queue->list_size = (any ? 3 : 1) * sizeof *list;
        memcpy(queue->list, list, queue->list_size);
    }
    return queue;
}

static cl_int retain_queue(cl_command_queue queue)
{
    return object_retain(queue, KIND_QUEUE, CL_INVALID_COMMAND_QUEUE);
}

static cl_int release_queue(cl_command_queue queue)
{
    return object_release(queue, KIND_QUEUE, CL_INVALID_COMMAND_QUEUE);
}

static cl_int get_queue_info(cl_command_queue queue, cl_command_queue_info name, size_t size, void *value,
                             size_t *size_out)
{
    struct query query = {size, value, size_out};
    if (!object_is(queue, KIND_QUEUE))
        return CL_INVALID_COMMAND_QUEUE;
    switch (name) {
    case CL_QUEUE_CONTEXT:
        return ANSWER(query, cl_context, queue->context);
    case CL_QUEUE_DEVICE:
        return ANSWER(query, cl_device_id, queue->device);
    case CL_QUEUE_REFERENCE_COUNT:
        return ANSWER(query, cl_uint, object_references(queue));
    case CL_QUEUE_PROPERTIES:
        return ANSWER(query, cl_command_queue_properties, queue->properties);
    case CL_QUEUE_PROPERTIES_ARRAY:
        return knobs.version < 300 ? CL_INVALID_VALUE : answer(query, queue->list, queue->list_size);
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_int check_waits(cl_command_queue queue, cl_uint count, const cl_event *waits)
{
    if (!count != !waits)
        return CL_INVALID_EVENT_WAIT_LIST;
    for (cl_uint i = 0; i < count; i++) {
        if (!object_is(waits[i], KIND_EVENT))
            return CL_INVALID_EVENT_WAIT_LIST;
        if (waits[i]->queue->context != queue->context)
            return CL_INVALID_CONTEXT;
    }
    return CL_SUCCESS;
}

static void destroy_event(void *object)
{
    object_drop(((cl_event)object)->queue);
}

static cl_int complete(cl_command_queue queue, cl_command_type type, cl_event *out)
{
    if (out) {
        cl_event event = object_new(KIND_EVENT, sizeof *event, destroy_event);
        event->queue = object_hold(queue);
        event->type = type;
        event->time = queue->properties ? clock_now() : 0;
        *out = event;
    }
    return CL_SUCCESS;
}

static cl_int enqueue_range(cl_command_queue queue, cl_kernel kernel, cl_uint work_dim, const size_t *offset,
                            const size_t *global, const size_t *local, cl_uint wait_count,
                            const cl_event *waits, cl_event *event)
{
    if (!object_is(queue, KIND_QUEUE))
        return CL_INVALID_COMMAND_QUEUE;
    cl_int status = kernel_check(kernel, queue->context, queue->device);
    if (status == CL_SUCCESS)
        status = check_waits(queue, wait_count, waits);
    if (status == CL_SUCCESS)
        status = kernel_run(kernel, queue->device, work_dim, offset, global, local);
    if (status != CL_SUCCESS)
        return status;
    if (knobs.in_flight)
        set_in_flight(queue, queue->launches++, object_hold(kernel));
    return complete(queue, CL_COMMAND_NDRANGE_KERNEL, event);
}

static cl_int enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint wait_count,
                           const cl_event *waits, cl_event *event)
{
    return enqueue_range(queue, kernel, 1, NULL, &(size_t){1}, &(size_t){1}, wait_count, waits, event);
}

static cl_int check_transfer(cl_command_queue queue, cl_mem buffer, size_t offset, size_t size,
                             const void *host, cl_uint wait_count, const cl_event *waits)
{
    if (!object_is(queue, KIND_QUEUE))
        return CL_INVALID_COMMAND_QUEUE;
    if (!object_is(buffer, KIND_BUFFER))
        return CL_INVALID_MEM_OBJECT;
    if (buffer->context != queue->context)
        return CL_INVALID_CONTEXT;
    if (!host || offset > buffer->size || size > buffer->size - offset)
        return CL_INVALID_VALUE;
    return check_waits(queue, wait_count, waits);
}

static cl_int enqueue_read(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, void *host, cl_uint wait_count, const cl_event *waits,
                           cl_event *event)
{
    cl_int status = check_transfer(queue, buffer, offset, size, host, wait_count, waits);
    if (status != CL_SUCCESS)
        return status;
    memcpy(host, buffer->data + offset, size);
    if (blocking)
        finish(queue);
    return complete(queue, CL_COMMAND_READ_BUFFER, event);
}

static cl_int enqueue_write(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                            size_t size, const void *host, cl_uint wait_count, const cl_event *waits,
                            cl_event *event)
{
    cl_int status = check_transfer(queue, buffer, offset, size, host, wait_count, waits);
    if (status != CL_SUCCESS)
        return status;
    memcpy(buffer->data + offset, host, size);
    return complete(queue, CL_COMMAND_WRITE_BUFFER, event);
}

static cl_int enqueue_marker(cl_command_queue queue, cl_event *event)
{
    return object_is(queue, KIND_QUEUE) ? complete(queue, CL_COMMAND_MARKER, event)
                                        : CL_INVALID_COMMAND_QUEUE;
}

static cl_int wait_for_events(cl_uint count, const cl_event *events)
{
    if (!count || !events)
        return CL_INVALID_VALUE;
    for (cl_uint i = 0; i < count; i++) {
        if (!object_is(events[i], KIND_EVENT))
            return CL_INVALID_EVENT;
        finish(events[i]->queue);
    }
    return CL_SUCCESS;
}

static cl_int retain_event(cl_event event)
{
    return object_retain(event, KIND_EVENT, CL_INVALID_EVENT);
}

static cl_int release_event(cl_event event)
{
    return object_release(event, KIND_EVENT, CL_INVALID_EVENT);
}

static cl_int get_event_info(cl_event event, cl_event_info name, size_t size, void *value, size_t *size_out)
{
    struct query query = {size, value, size_out};
    if (!object_is(event, KIND_EVENT))
        return CL_INVALID_EVENT;
    switch (name) {
    case CL_EVENT_COMMAND_QUEUE:
        return ANSWER(query, cl_command_queue, event->queue);
    case CL_EVENT_CONTEXT:
        return ANSWER(query, cl_context, event->queue->context);
    case CL_EVENT_COMMAND_TYPE:
        return ANSWER(query, cl_command_type, event->type);
    case CL_EVENT_COMMAND_EXECUTION_STATUS:
        return ANSWER(query, cl_int, CL_COMPLETE);
    case CL_EVENT_REFERENCE_COUNT:
        return ANSWER(query, cl_uint, object_references(event));
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_int get_event_time(cl_event event, cl_profiling_info name, size_t size, void *value,
                             size_t *size_out)
{
    if (!object_is(event, KIND_EVENT))
        return CL_INVALID_EVENT;
    if (!event->queue->properties)
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    if (name < CL_PROFILING_COMMAND_QUEUED || name > CL_PROFILING_COMMAND_COMPLETE)
        return CL_INVALID_VALUE;
    struct query query = {size, value, size_out};
    return ANSWER(query, cl_ulong, event->time + name - CL_PROFILING_COMMAND_QUEUED);
}

static cl_int on_event(cl_event event, cl_int state, void (*notify)(cl_event, cl_int, void *),
                       void *user_data)
{
    if (!object_is(event, KIND_EVENT))
        return CL_INVALID_EVENT;
    if (!notify)
        return CL_INVALID_VALUE;
    notify(event, state, user_data);
    return CL_SUCCESS;
}

void queue_install(cl_icd_dispatch *table)
{
    table->clCreateCommandQueue = create_queue;
    table->clCreateCommandQueueWithProperties = create_queue_from_list;
    table->clRetainCommandQueue = retain_queue;
    table->clReleaseCommandQueue = release_queue;
    table->clGetCommandQueueInfo = get_queue_info;
    table->clFinish = finish;
    table->clFlush = flush;
    table->clEnqueueNDRangeKernel = enqueue_range;
    table->clEnqueueTask = enqueue_task;
    table->clEnqueueReadBuffer = enqueue_read;
    table->clEnqueueWriteBuffer = enqueue_write;
    table->clEnqueueMarker = enqueue_marker;
    table->clWaitForEvents = wait_for_events;
    table->clRetainEvent = retain_event;
    table->clReleaseEvent = release_event;
    table->clGetEventInfo = get_event_info;
    table->clGetEventProfilingInfo = get_event_time;
    table->clSetEventCallback = on_event;
}
