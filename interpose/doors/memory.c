/* The handlers for buffers, images and shared virtual memory. */
#include "doors/handlers.h"

#include "doors/door.h"
#include "memory/order.h"
#include "memory/recycling.h"
#include "program/ahead.h"
#include "queue/timer.h"

/* The doors' shortcuts would hide from us which buffers a kernel names. */
static void close_shortcuts(void)
{
    static const int always = 1;
    struct door *door;
    for (unsigned i = 0; (door = door_at(i)); i++) {
        if (door->detour != &always)
            door->detour = &always;
    }
}

static cl_mem create_buffer(const cl_icd_dispatch *next, struct buffer_kind kind,
                            const cl_mem_properties *properties, void *host, cl_int *status)
{
    ahead_note_buffer(kind.size);
    uint64_t started = allocation_clock();
    struct loan loan;
    cl_mem buffer = recycling_take(next, kind, host, &loan);
    if (loan.may_park)
        close_shortcuts();
    if (buffer)
        driver_set_status(status, CL_SUCCESS);
    else if (kind.call == BUFFER_PLAIN_CALL)
        buffer = next->clCreateBuffer(kind.context, kind.flags, kind.size, host, status);
    else
        buffer =
            next->clCreateBufferWithProperties(kind.context, properties, kind.flags, kind.size, host, status);
    if (!buffer)
        recycling_cancel(&loan);
    return allocation_add_buffer(buffer, &loan, started);
}

cl_mem handle_clCreateBuffer(const cl_icd_dispatch *next, cl_context context, cl_mem_flags flags, size_t size,
                             void *host, cl_int *status)
{
    return create_buffer(next, (struct buffer_kind){context, flags, size, BUFFER_PLAIN_CALL}, NULL, host,
                         status);
}

cl_mem handle_clCreateBufferWithProperties(const cl_icd_dispatch *next, cl_context context,
                                           const cl_mem_properties *properties, cl_mem_flags flags,
                                           size_t size, void *host, cl_int *status)
{
    enum buffer_call call = !properties   ? BUFFER_NULL_PROPERTIES
                            : *properties ? BUFFER_WITH_PROPERTIES
                                          : BUFFER_EMPTY_PROPERTIES;
    return create_buffer(next, (struct buffer_kind){context, flags, size, call}, properties, host, status);
}

/* For memory in any other form than a buffer or a view. Returns allocation_clock(). */
static uint64_t begin_other(void)
{
    recycling_make_way();
    return allocation_clock();
}

cl_mem handle_clCreateSubBuffer(const cl_icd_dispatch *next, cl_mem buffer, cl_mem_flags flags,
                                cl_buffer_create_type type, const void *region, cl_int *status)
{
    uint64_t started = allocation_clock();
    return allocation_add_view(next->clCreateSubBuffer(buffer, flags, type, region, status), buffer, started);
}

/* `shape` may be NULL. */
static cl_mem add_image(const cl_icd_dispatch *next, cl_mem image, cl_mem_flags flags,
                        const cl_image_desc *shape, uint64_t started)
{
    if (!image || !allocation_is_followed())
        return image;
    if (shape && shape->buffer)
        return allocation_add_view(image, shape->buffer, started);
    KEEP_ERRNO;
    size_t size = 0;
    next->clGetMemObjectInfo(image, CL_MEM_SIZE, sizeof size, &size, NULL);
    return allocation_add_image(image, flags, size, started);
}

cl_mem handle_clCreateImage(const cl_icd_dispatch *next, cl_context context, cl_mem_flags flags,
                            const cl_image_format *format, const cl_image_desc *shape, void *host,
                            cl_int *status)
{
    uint64_t started = begin_other();
    return add_image(next, next->clCreateImage(context, flags, format, shape, host, status), flags, shape,
                     started);
}

cl_mem handle_clCreateImageWithProperties(const cl_icd_dispatch *next, cl_context context,
                                          const cl_mem_properties *properties, cl_mem_flags flags,
                                          const cl_image_format *format, const cl_image_desc *shape,
                                          void *host, cl_int *status)
{
    uint64_t started = begin_other();
    cl_mem image = next->clCreateImageWithProperties(context, properties, flags, format, shape, host, status);
    return add_image(next, image, flags, shape, started);
}

cl_mem handle_clCreateImage2D(const cl_icd_dispatch *next, cl_context context, cl_mem_flags flags,
                              const cl_image_format *format, size_t width, size_t height, size_t row,
                              void *host, cl_int *status)
{
    uint64_t started = begin_other();
    cl_mem image = next->clCreateImage2D(context, flags, format, width, height, row, host, status);
    return add_image(next, image, flags, NULL, started);
}

cl_mem handle_clCreateImage3D(const cl_icd_dispatch *next, cl_context context, cl_mem_flags flags,
                              const cl_image_format *format, size_t width, size_t height, size_t depth,
                              size_t row, size_t slice, void *host, cl_int *status)
{
    uint64_t started = begin_other();
    cl_mem image =
        next->clCreateImage3D(context, flags, format, width, height, depth, row, slice, host, status);
    return add_image(next, image, flags, NULL, started);
}

cl_mem handle_clCreatePipe(const cl_icd_dispatch *next, cl_context context, cl_mem_flags flags,
                           cl_uint packet_size, cl_uint packets, const cl_pipe_properties *properties,
                           cl_int *status)
{
    recycling_make_way();
    return next->clCreatePipe(context, flags, packet_size, packets, properties, status);
}

cl_int handle_clGetMemObjectInfo(const cl_icd_dispatch *next, cl_mem memory, cl_mem_info name,
                                 QUERY_PARAMETERS)
{
    recycling_check_handle(memory);
    if (name == CL_MEM_REFERENCE_COUNT)
        order_settle(allocation_recycled_in(memory));
    return next->clGetMemObjectInfo(memory, name, QUERY_ARGUMENTS);
}

cl_int handle_clRetainMemObject(const cl_icd_dispatch *next, cl_mem memory)
{
    recycling_check_handle(memory);
    cl_int status = next->clRetainMemObject(memory);
    if (status == CL_SUCCESS)
        allocation_retain(memory);
    return status;
}

cl_int handle_clReleaseMemObject(const cl_icd_dispatch *next, cl_mem memory)
{
    if (!allocation_is_followed())
        return next->clReleaseMemObject(memory);
    recycling_check_handle(memory);
    struct allocation_end end = allocation_release(memory);
    /* Events that we hold for their times may keep it alive, and the application may make no further call. */
    if (trace_mode() != TRACE_OFF && (end.is_awaited || end.event.handle)) {
        KEEP_ERRNO;
        (end.is_awaited ? timer_drop_all_events : timer_collect_own)();
        end.started = allocation_clock();
    }
    end.event.recycled = recycling_give_back(next, memory, &end.loan);
    cl_int status = end.event.recycled ? CL_SUCCESS : next->clReleaseMemObject(memory);
    allocation_record_end(&end);
    return status;
}

cl_int handle_clSetMemObjectDestructorCallback(const cl_icd_dispatch *next, cl_mem memory,
                                               driver_memory_gone notify, void *user_data)
{
    allocation_await(memory);
    order_settle(allocation_recycled_in(memory));
    return next->clSetMemObjectDestructorCallback(memory, notify, user_data);
}

void *handle_clSVMAlloc(const cl_icd_dispatch *next, cl_context context, cl_svm_mem_flags flags, size_t size,
                        cl_uint alignment)
{
    ahead_note_buffer(size);
    uint64_t started = begin_other();
    return allocation_add(next->clSVMAlloc(context, flags, size, alignment), "svm", size, started);
}

void handle_clSVMFree(const cl_icd_dispatch *next, cl_context context, void *pointer)
{
    struct allocation_end end = allocation_release(pointer);
    next->clSVMFree(context, pointer);
    allocation_record_end(&end);
}

/* With a function, the application frees the memory itself. Without, the driver may free it before this call
 * returns, so it is counted as released even if the call then fails. */
cl_int handle_clEnqueueSVMFree(const cl_icd_dispatch *next, cl_command_queue queue, cl_uint count,
                               void **pointers, driver_svm_free function, void *user_data, EVENT_PARAMETERS)
{
    for (cl_uint i = 0; !function && pointers && allocation_is_followed() && i < count; i++) {
        struct allocation_end end = allocation_release(pointers[i]);
        allocation_record_end(&end);
    }
    return next->clEnqueueSVMFree(queue, count, pointers, function, user_data, EVENT_ARGUMENTS);
}
