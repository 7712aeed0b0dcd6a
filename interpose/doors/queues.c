/* The handlers for queues, events, waits and launches. */
#include "doors/handlers.h"

#include "kernel/arguments.h"
#include "memory/order.h"
#include "memory/recycling.h"
#include "queue/command.h"

cl_command_queue handle_clCreateCommandQueue(const cl_icd_dispatch *next, cl_context context,
                                             cl_device_id device, cl_command_queue_properties properties,
                                             cl_int *status)
{
    return order_add_queue(context, queue_create(next, context, device, properties, status), properties);
}

cl_command_queue handle_clCreateCommandQueueWithProperties(const cl_icd_dispatch *next, cl_context context,
                                                           cl_device_id device,
                                                           const cl_queue_properties *properties,
                                                           cl_int *status)
{
    cl_command_queue queue = queue_create_with_properties(next, next->clCreateCommandQueueWithProperties,
                                                          context, device, properties, status);
    return order_add_queue_from_list(context, queue, properties);
}

cl_int handle_clSetCommandQueueProperty(const cl_icd_dispatch *next, cl_command_queue queue,
                                        cl_command_queue_properties properties, cl_bool enable,
                                        cl_command_queue_properties *before)
{
    order_settle(queue);
    return next->clSetCommandQueueProperty(queue, properties, enable, before);
}

cl_int handle_clRetainCommandQueue(const cl_icd_dispatch *next, cl_command_queue queue)
{
    cl_int status = queue_retain(next, queue);
    if (status == CL_SUCCESS)
        order_retain(queue);
    return status;
}

cl_int handle_clReleaseCommandQueue(const cl_icd_dispatch *next, cl_command_queue queue)
{
    order_release(queue);
    return queue_release(next, queue);
}

cl_int handle_clGetCommandQueueInfo(const cl_icd_dispatch *next, cl_command_queue queue,
                                    cl_command_queue_info name, QUERY_PARAMETERS)
{
    if (name == CL_QUEUE_REFERENCE_COUNT && recycling_has_begun())
        order_settle(queue);
    return queue_get_info(next, queue, name, QUERY_ARGUMENTS);
}

cl_event handle_clCreateUserEvent(const cl_icd_dispatch *next, cl_context context, cl_int *status)
{
    order_close(context);
    return next->clCreateUserEvent(context, status);
}

cl_int handle_clGetEventInfo(const cl_icd_dispatch *next, cl_event event, cl_event_info name,
                             QUERY_PARAMETERS)
{
    return queue_get_event_info(next, event, name, QUERY_ARGUMENTS);
}

cl_int handle_clGetEventProfilingInfo(const cl_icd_dispatch *next, cl_event event, cl_profiling_info name,
                                      QUERY_PARAMETERS)
{
    return queue_get_event_profiling_info(next, event, name, QUERY_ARGUMENTS);
}

cl_int handle_clSetEventCallback(const cl_icd_dispatch *next, cl_event event, cl_int state,
                                 driver_event_reached notify, void *user_data)
{
    queue_expect_callback(next, event);
    return next->clSetEventCallback(event, state, notify, user_data);
}

cl_int handle_clFinish(const cl_icd_dispatch *next, cl_command_queue queue)
{
    return command_finish(next, queue);
}

cl_int handle_clFlush(const cl_icd_dispatch *next, cl_command_queue queue)
{
    return command_flush(next, queue);
}

cl_int handle_clWaitForEvents(const cl_icd_dispatch *next, cl_uint count, const cl_event *events)
{
    return command_wait_for_events(next, count, events);
}

/* Some drivers refuse to launch a kernel that still names a released buffer. */
__attribute__((noinline)) static void check_buffers(cl_kernel handle)
{
    const struct kernel *kernel = kernel_find(handle);
    for (cl_uint i = 0; kernel && i < kernel->argument_count; i++)
        recycling_check_handle(arguments_buffer(kernel, i));
}

cl_int handle_clEnqueueNDRangeKernel(const cl_icd_dispatch *next, cl_command_queue queue, cl_kernel kernel,
                                     cl_uint work_dim, const size_t *offset, const size_t *global,
                                     const size_t *local, EVENT_PARAMETERS)
{
    if (recycling_has_begun())
        check_buffers(kernel);
    return command_launch(next, queue, kernel, work_dim, offset, global, local, EVENT_ARGUMENTS);
}

cl_int handle_clEnqueueTask(const cl_icd_dispatch *next, cl_command_queue queue, cl_kernel kernel,
                            EVENT_PARAMETERS)
{
    if (recycling_has_begun())
        check_buffers(kernel);
    return command_task(next, queue, kernel, EVENT_ARGUMENTS);
}

cl_int handle_clEnqueueNativeKernel(const cl_icd_dispatch *next, cl_command_queue queue,
                                    driver_native function, void *arguments, size_t size,
                                    cl_uint memory_count, const cl_mem *memories, const void **places,
                                    EVENT_PARAMETERS)
{
    order_stop("native kernels");
    struct command command;
    event = command_start_launch(&command, next, queue, NULL, EVENT_ARGUMENTS);
    cl_int status = next->clEnqueueNativeKernel(queue, function, arguments, size, memory_count, memories,
                                                places, EVENT_ARGUMENTS);
    return command_end_launch(&command, "(native)", (struct launch_shape){0}, status);
}
