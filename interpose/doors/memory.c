/* The handlers for buffers, images and shared virtual memory. */
#include "doors/handlers.h"

#include "memory/allocation.h"
#include "program/ahead.h"
#include "queue/timer.h"

cl_mem handle_clCreateBuffer(const cl_icd_dispatch *next, cl_context context, cl_mem_flags flags, size_t size,
                             void *host, cl_int *status)
{
    ahead_note_buffer(size);
    uint64_t started = allocation_clock();
    return allocation_add(next->clCreateBuffer(context, flags, size, host, status), "buffer", size, started);
}

cl_mem handle_clCreateBufferWithProperties(const cl_icd_dispatch *next, cl_context context,
                                           const cl_mem_properties *properties, cl_mem_flags flags,
                                           size_t size, void *host, cl_int *status)
{
    uint64_t started = allocation_clock();
    return allocation_add(next->clCreateBufferWithProperties(context, properties, flags, size, host, status),
                          "buffer", size, started);
}

cl_mem handle_clCreateSubBuffer(const cl_icd_dispatch *next, cl_mem buffer, cl_mem_flags flags,
                                cl_buffer_create_type type, const void *region, cl_int *status)
{
    uint64_t started = allocation_clock();
    return allocation_add_view(next->clCreateSubBuffer(buffer, flags, type, region, status), buffer, started);
}

/* `shape` may be NULL. */
static cl_mem add_image(const cl_icd_dispatch *next, cl_mem image, const cl_image_desc *shape,
                        uint64_t started)
{
    if (!image || trace_mode() == TRACE_OFF)
        return image;
    if (shape && shape->buffer)
        return allocation_add_view(image, shape->buffer, started);
    KEEP_ERRNO;
    size_t size = 0;
    next->clGetMemObjectInfo(image, CL_MEM_SIZE, sizeof size, &size, NULL);
    return allocation_add(image, "image", size, started);
}

cl_mem handle_clCreateImage(const cl_icd_dispatch *next, cl_context context, cl_mem_flags flags,
                            const cl_image_format *format, const cl_image_desc *shape, void *host,
                            cl_int *status)
{
    uint64_t started = allocation_clock();
    return add_image(next, next->clCreateImage(context, flags, format, shape, host, status), shape, started);
}

cl_mem handle_clCreateImageWithProperties(const cl_icd_dispatch *next, cl_context context,
                                          const cl_mem_properties *properties, cl_mem_flags flags,
                                          const cl_image_format *format, const cl_image_desc *shape,
                                          void *host, cl_int *status)
{
    uint64_t started = allocation_clock();
    cl_mem image = next->clCreateImageWithProperties(context, properties, flags, format, shape, host, status);
    return add_image(next, image, shape, started);
}

cl_mem handle_clCreateImage2D(const cl_icd_dispatch *next, cl_context context, cl_mem_flags flags,
                              const cl_image_format *format, size_t width, size_t height, size_t row,
                              void *host, cl_int *status)
{
    uint64_t started = allocation_clock();
    cl_mem image = next->clCreateImage2D(context, flags, format, width, height, row, host, status);
    return add_image(next, image, NULL, started);
}

cl_mem handle_clCreateImage3D(const cl_icd_dispatch *next, cl_context context, cl_mem_flags flags,
                              const cl_image_format *format, size_t width, size_t height, size_t depth,
                              size_t row, size_t slice, void *host, cl_int *status)
{
    uint64_t started = allocation_clock();
    cl_mem image =
        next->clCreateImage3D(context, flags, format, width, height, depth, row, slice, host, status);
    return add_image(next, image, NULL, started);
}

cl_int handle_clRetainMemObject(const cl_icd_dispatch *next, cl_mem memory)
{
    cl_int status = next->clRetainMemObject(memory);
    if (status == CL_SUCCESS)
        allocation_retain(memory);
    return status;
}

cl_int handle_clReleaseMemObject(const cl_icd_dispatch *next, cl_mem memory)
{
    if (trace_mode() == TRACE_OFF)
        return next->clReleaseMemObject(memory);
    struct allocation_end end = allocation_release(memory);
    /* Events that we hold for their times may keep it alive, and the application may make no further call. */
    if (end.is_awaited || end.event.handle) {
        KEEP_ERRNO;
        (end.is_awaited ? timer_drop_all_events : timer_collect_own)();
        end.started = allocation_clock();
    }
    cl_int status = next->clReleaseMemObject(memory);
    allocation_record_end(&end);
    return status;
}

cl_int handle_clSetMemObjectDestructorCallback(const cl_icd_dispatch *next, cl_mem memory,
                                               driver_memory_gone notify, void *user_data)
{
    allocation_await(memory);
    return next->clSetMemObjectDestructorCallback(memory, notify, user_data);
}

void *handle_clSVMAlloc(const cl_icd_dispatch *next, cl_context context, cl_svm_mem_flags flags, size_t size,
                        cl_uint alignment)
{
    uint64_t started = allocation_clock();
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
    for (cl_uint i = 0; !function && pointers && trace_mode() != TRACE_OFF && i < count; i++) {
        struct allocation_end end = allocation_release(pointers[i]);
        allocation_record_end(&end);
    }
    return next->clEnqueueSVMFree(queue, count, pointers, function, user_data, EVENT_ARGUMENTS);
}
