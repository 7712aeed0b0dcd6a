/* The handlers for commands that move data. */
#include "doors/handlers.h"

#include "memory/allocation.h"
#include "queue/command.h"

cl_int handle_clEnqueueReadBuffer(const cl_icd_dispatch *next, cl_command_queue queue, cl_mem buffer,
                                  cl_bool blocking, size_t offset, size_t size, void *host, EVENT_PARAMETERS)
{
    struct command command;
    event = command_start_transfer(&command, next, queue, blocking, EVENT_ARGUMENTS);
    cl_int status = next->clEnqueueReadBuffer(queue, buffer, blocking, offset, size, host, EVENT_ARGUMENTS);
    return command_end_transfer(&command, "read", (struct extent){.bytes = size, .host = host}, blocking,
                                status);
}

cl_int handle_clEnqueueWriteBuffer(const cl_icd_dispatch *next, cl_command_queue queue, cl_mem buffer,
                                   cl_bool blocking, size_t offset, size_t size, const void *host,
                                   EVENT_PARAMETERS)
{
    struct command command;
    event = command_start_transfer(&command, next, queue, blocking, EVENT_ARGUMENTS);
    cl_int status = next->clEnqueueWriteBuffer(queue, buffer, blocking, offset, size, host, EVENT_ARGUMENTS);
    return command_end_transfer(&command, "write", (struct extent){.bytes = size, .host = host}, blocking,
                                status);
}

cl_int handle_clEnqueueCopyBuffer(const cl_icd_dispatch *next, cl_command_queue queue, cl_mem from, cl_mem to,
                                  size_t from_offset, size_t to_offset, size_t size, EVENT_PARAMETERS)
{
    struct command command;
    event = command_start_transfer(&command, next, queue, false, EVENT_ARGUMENTS);
    cl_int status = next->clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, size, EVENT_ARGUMENTS);
    return command_end_transfer(&command, "copy", (struct extent){.bytes = size}, false, status);
}

cl_int handle_clEnqueueFillBuffer(const cl_icd_dispatch *next, cl_command_queue queue, cl_mem buffer,
                                  const void *pattern, size_t pattern_size, size_t offset, size_t size,
                                  EVENT_PARAMETERS)
{
    struct command command;
    event = command_start_transfer(&command, next, queue, false, EVENT_ARGUMENTS);
    cl_int status =
        next->clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset, size, EVENT_ARGUMENTS);
    return command_end_transfer(&command, "fill", (struct extent){.bytes = size}, false, status);
}

cl_int handle_clEnqueueReadBufferRect(const cl_icd_dispatch *next, cl_command_queue queue, cl_mem buffer,
                                      cl_bool blocking, const size_t *origin, const size_t *host_origin,
                                      const size_t *region, size_t row, size_t slice, size_t host_row,
                                      size_t host_slice, void *host, EVENT_PARAMETERS)
{
    struct command command;
    event = command_start_transfer(&command, next, queue, blocking, EVENT_ARGUMENTS);
    cl_int status = next->clEnqueueReadBufferRect(queue, buffer, blocking, origin, host_origin, region, row,
                                                  slice, host_row, host_slice, host, EVENT_ARGUMENTS);
    return command_end_transfer(&command, "read_rect", (struct extent){.region = region, .host = host},
                                blocking, status);
}

cl_int handle_clEnqueueWriteBufferRect(const cl_icd_dispatch *next, cl_command_queue queue, cl_mem buffer,
                                       cl_bool blocking, const size_t *origin, const size_t *host_origin,
                                       const size_t *region, size_t row, size_t slice, size_t host_row,
                                       size_t host_slice, const void *host, EVENT_PARAMETERS)
{
    struct command command;
    event = command_start_transfer(&command, next, queue, blocking, EVENT_ARGUMENTS);
    cl_int status = next->clEnqueueWriteBufferRect(queue, buffer, blocking, origin, host_origin, region, row,
                                                   slice, host_row, host_slice, host, EVENT_ARGUMENTS);
    return command_end_transfer(&command, "write_rect", (struct extent){.region = region, .host = host},
                                blocking, status);
}

cl_int handle_clEnqueueCopyBufferRect(const cl_icd_dispatch *next, cl_command_queue queue, cl_mem from,
                                      cl_mem to, const size_t *origin, const size_t *to_origin,
                                      const size_t *region, size_t row, size_t slice, size_t to_row,
                                      size_t to_slice, EVENT_PARAMETERS)
{
    struct command command;
    event = command_start_transfer(&command, next, queue, false, EVENT_ARGUMENTS);
    cl_int status = next->clEnqueueCopyBufferRect(queue, from, to, origin, to_origin, region, row, slice,
                                                  to_row, to_slice, EVENT_ARGUMENTS);
    return command_end_transfer(&command, "copy_rect", (struct extent){.region = region}, false, status);
}

cl_int handle_clEnqueueReadImage(const cl_icd_dispatch *next, cl_command_queue queue, cl_mem image,
                                 cl_bool blocking, const size_t *origin, const size_t *region, size_t row,
                                 size_t slice, void *host, EVENT_PARAMETERS)
{
    struct command command;
    event = command_start_transfer(&command, next, queue, blocking, EVENT_ARGUMENTS);
    cl_int status =
        next->clEnqueueReadImage(queue, image, blocking, origin, region, row, slice, host, EVENT_ARGUMENTS);
    return command_end_transfer(&command, "read_image",
                                (struct extent){.region = region, .image = image, .host = host}, blocking,
                                status);
}

cl_int handle_clEnqueueWriteImage(const cl_icd_dispatch *next, cl_command_queue queue, cl_mem image,
                                  cl_bool blocking, const size_t *origin, const size_t *region, size_t row,
                                  size_t slice, const void *host, EVENT_PARAMETERS)
{
    struct command command;
    event = command_start_transfer(&command, next, queue, blocking, EVENT_ARGUMENTS);
    cl_int status =
        next->clEnqueueWriteImage(queue, image, blocking, origin, region, row, slice, host, EVENT_ARGUMENTS);
    return command_end_transfer(&command, "write_image",
                                (struct extent){.region = region, .image = image, .host = host}, blocking,
                                status);
}

cl_int handle_clEnqueueCopyImage(const cl_icd_dispatch *next, cl_command_queue queue, cl_mem image, cl_mem to,
                                 const size_t *origin, const size_t *to_origin, const size_t *region,
                                 EVENT_PARAMETERS)
{
    struct command command;
    event = command_start_transfer(&command, next, queue, false, EVENT_ARGUMENTS);
    cl_int status = next->clEnqueueCopyImage(queue, image, to, origin, to_origin, region, EVENT_ARGUMENTS);
    return command_end_transfer(&command, "copy_image", (struct extent){.region = region, .image = image},
                                false, status);
}

cl_int handle_clEnqueueFillImage(const cl_icd_dispatch *next, cl_command_queue queue, cl_mem image,
                                 const void *colour, const size_t *origin, const size_t *region,
                                 EVENT_PARAMETERS)
{
    struct command command;
    event = command_start_transfer(&command, next, queue, false, EVENT_ARGUMENTS);
    cl_int status = next->clEnqueueFillImage(queue, image, colour, origin, region, EVENT_ARGUMENTS);
    return command_end_transfer(&command, "fill_image", (struct extent){.region = region, .image = image},
                                false, status);
}

cl_int handle_clEnqueueCopyImageToBuffer(const cl_icd_dispatch *next, cl_command_queue queue, cl_mem image,
                                         cl_mem buffer, const size_t *origin, const size_t *region,
                                         size_t offset, EVENT_PARAMETERS)
{
    struct command command;
    event = command_start_transfer(&command, next, queue, false, EVENT_ARGUMENTS);
    cl_int status =
        next->clEnqueueCopyImageToBuffer(queue, image, buffer, origin, region, offset, EVENT_ARGUMENTS);
    return command_end_transfer(&command, "copy_image_to_buffer",
                                (struct extent){.region = region, .image = image}, false, status);
}

cl_int handle_clEnqueueCopyBufferToImage(const cl_icd_dispatch *next, cl_command_queue queue, cl_mem buffer,
                                         cl_mem image, size_t offset, const size_t *origin,
                                         const size_t *region, EVENT_PARAMETERS)
{
    struct command command;
    event = command_start_transfer(&command, next, queue, false, EVENT_ARGUMENTS);
    cl_int status =
        next->clEnqueueCopyBufferToImage(queue, buffer, image, offset, origin, region, EVENT_ARGUMENTS);
    return command_end_transfer(&command, "copy_buffer_to_image",
                                (struct extent){.region = region, .image = image}, false, status);
}

void *handle_clEnqueueMapBuffer(const cl_icd_dispatch *next, cl_command_queue queue, cl_mem buffer,
                                cl_bool blocking, cl_map_flags flags, size_t offset, size_t size,
                                EVENT_PARAMETERS, cl_int *status)
{
    allocation_share(buffer);
    if (!command_transfers_are_watched()) {
        void *mapped =
            next->clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size, EVENT_ARGUMENTS, status);
        if (blocking)
            carrier_after_wait();
        return mapped;
    }
    struct command command;
    event = command_start_transfer(&command, next, queue, blocking, EVENT_ARGUMENTS);
    cl_int result = CL_SUCCESS;
    void *mapped =
        next->clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size, EVENT_ARGUMENTS, &result);
    driver_set_status(
        status, command_end_transfer(&command, "map", (struct extent){.bytes = size}, blocking, result));
    return mapped;
}

void *handle_clEnqueueMapImage(const cl_icd_dispatch *next, cl_command_queue queue, cl_mem image,
                               cl_bool blocking, cl_map_flags flags, const size_t *origin,
                               const size_t *region, size_t *row, size_t *slice, EVENT_PARAMETERS,
                               cl_int *status)
{
    struct command command;
    event = command_start_transfer(&command, next, queue, blocking, EVENT_ARGUMENTS);
    cl_int result = CL_SUCCESS;
    void *mapped = next->clEnqueueMapImage(queue, image, blocking, flags, origin, region, row, slice,
                                           EVENT_ARGUMENTS, &result);
    driver_set_status(status, command_end_transfer(&command, "map_image",
                                                   (struct extent){.region = region, .image = image},
                                                   blocking, result));
    return mapped;
}

cl_int handle_clEnqueueUnmapMemObject(const cl_icd_dispatch *next, cl_command_queue queue, cl_mem memory,
                                      void *host, EVENT_PARAMETERS)
{
    struct command command;
    event = command_start_transfer(&command, next, queue, false, EVENT_ARGUMENTS);
    cl_int status = next->clEnqueueUnmapMemObject(queue, memory, host, EVENT_ARGUMENTS);
    return command_end_transfer(&command, "unmap", (struct extent){0}, false, status);
}

cl_int handle_clEnqueueMigrateMemObjects(const cl_icd_dispatch *next, cl_command_queue queue, cl_uint count,
                                         const cl_mem *memories, cl_mem_migration_flags flags,
                                         EVENT_PARAMETERS)
{
    struct command command;
    event = command_start_transfer(&command, next, queue, false, EVENT_ARGUMENTS);
    cl_int status = next->clEnqueueMigrateMemObjects(queue, count, memories, flags, EVENT_ARGUMENTS);
    return command_end_transfer(&command, "migrate", (struct extent){.count = count, .memories = memories},
                                false, status);
}

cl_int handle_clEnqueueSVMMemcpy(const cl_icd_dispatch *next, cl_command_queue queue, cl_bool blocking,
                                 void *to, const void *from, size_t size, EVENT_PARAMETERS)
{
    struct command command;
    event = command_start_transfer(&command, next, queue, blocking, EVENT_ARGUMENTS);
    cl_int status = next->clEnqueueSVMMemcpy(queue, blocking, to, from, size, EVENT_ARGUMENTS);
    return command_end_transfer(&command, "svm_copy", (struct extent){.bytes = size}, blocking, status);
}

cl_int handle_clEnqueueSVMMemFill(const cl_icd_dispatch *next, cl_command_queue queue, void *to,
                                  const void *pattern, size_t pattern_size, size_t size, EVENT_PARAMETERS)
{
    struct command command;
    event = command_start_transfer(&command, next, queue, false, EVENT_ARGUMENTS);
    cl_int status = next->clEnqueueSVMMemFill(queue, to, pattern, pattern_size, size, EVENT_ARGUMENTS);
    return command_end_transfer(&command, "svm_fill", (struct extent){.bytes = size}, false, status);
}

cl_int handle_clEnqueueSVMMap(const cl_icd_dispatch *next, cl_command_queue queue, cl_bool blocking,
                              cl_map_flags flags, void *pointer, size_t size, EVENT_PARAMETERS)
{
    struct command command;
    event = command_start_transfer(&command, next, queue, blocking, EVENT_ARGUMENTS);
    cl_int status = next->clEnqueueSVMMap(queue, blocking, flags, pointer, size, EVENT_ARGUMENTS);
    return command_end_transfer(&command, "svm_map", (struct extent){.bytes = size}, blocking, status);
}

cl_int handle_clEnqueueSVMUnmap(const cl_icd_dispatch *next, cl_command_queue queue, void *pointer,
                                EVENT_PARAMETERS)
{
    struct command command;
    event = command_start_transfer(&command, next, queue, false, EVENT_ARGUMENTS);
    cl_int status = next->clEnqueueSVMUnmap(queue, pointer, EVENT_ARGUMENTS);
    return command_end_transfer(&command, "svm_unmap", (struct extent){0}, false, status);
}

cl_int handle_clEnqueueSVMMigrateMem(const cl_icd_dispatch *next, cl_command_queue queue, cl_uint count,
                                     const void **pointers, const size_t *sizes, cl_mem_migration_flags flags,
                                     EVENT_PARAMETERS)
{
    struct command command;
    event = command_start_transfer(&command, next, queue, false, EVENT_ARGUMENTS);
    cl_int status = next->clEnqueueSVMMigrateMem(queue, count, pointers, sizes, flags, EVENT_ARGUMENTS);
    return command_end_transfer(&command, "svm_migrate", (struct extent){.count = count, .sizes = sizes},
                                false, status);
}
