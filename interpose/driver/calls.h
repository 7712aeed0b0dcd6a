/* The one list of wrapped functions. It yields the exports, the layer's table, the names that dlsym
 * substitutes and the handlers' prototypes.
 *
 * X(extra, failure, result, name, symbol version, parameters, arguments)
 * `failure` says whether the function RETURNS a status, SETS the parameter `status`, or HAS_NO status. */
#pragma once

#include "driver/opencl.h"

#include <stdbool.h>

typedef void(CL_CALLBACK *driver_native)(void *arguments);
typedef void(CL_CALLBACK *driver_complaint)(const char *text, const void *detail, size_t size,
                                            void *user_data);
typedef void(CL_CALLBACK *driver_context_gone)(cl_context context, void *user_data);
typedef void(CL_CALLBACK *driver_memory_gone)(cl_mem memory, void *user_data);
typedef void(CL_CALLBACK *driver_event_reached)(cl_event event, cl_int state, void *user_data);
typedef void(CL_CALLBACK *driver_svm_free)(cl_command_queue queue, cl_uint count, void **pointers,
                                           void *user_data);

#define CALLS_UNWRAP(...) __VA_ARGS__
#define EVENT_PARAMETERS cl_uint wait_count, const cl_event *waits, cl_event *event
#define EVENT_ARGUMENTS wait_count, waits, event
#define QUERY_PARAMETERS size_t size, void *value, size_t *size_out
#define QUERY_ARGUMENTS size, value, size_out

/* clang-format off */
#define CALLS_HANDLED(X, extra) \
    X(extra, HAS_NO, void *, clGetExtensionFunctionAddress, "1.0", (const char *name), (name)) \
    X(extra, HAS_NO, void *, clGetExtensionFunctionAddressForPlatform, "1.2", \
      (cl_platform_id platform, const char *name), (platform, name)) \
    X(extra, SETS, cl_context, clCreateContext, "1.0", \
      (const cl_context_properties *properties, cl_uint count, const cl_device_id *devices, \
       driver_complaint notify, void *user_data, cl_int *status), \
      (properties, count, devices, notify, user_data, status)) \
    X(extra, SETS, cl_context, clCreateContextFromType, "1.0", \
      (const cl_context_properties *properties, cl_device_type type, driver_complaint notify, \
       void *user_data, cl_int *status), \
      (properties, type, notify, user_data, status)) \
    X(extra, RETURNS, cl_int, clGetContextInfo, "1.0", \
      (cl_context context, cl_context_info name, QUERY_PARAMETERS), (context, name, QUERY_ARGUMENTS)) \
    X(extra, SETS, cl_program, clCreateProgramWithSource, "1.0", \
      (cl_context context, cl_uint count, const char **strings, const size_t *lengths, cl_int *status), \
      (context, count, strings, lengths, status)) \
    X(extra, SETS, cl_program, clCreateProgramWithIL, "2.1", \
      (cl_context context, const void *il, size_t length, cl_int *status), (context, il, length, status)) \
    X(extra, SETS, cl_program, clCreateProgramWithBinary, "1.0", \
      (cl_context context, cl_uint count, const cl_device_id *devices, const size_t *lengths, \
       const unsigned char **binaries, cl_int *statuses, cl_int *status), \
      (context, count, devices, lengths, binaries, statuses, status)) \
    X(extra, SETS, cl_program, clCreateProgramWithBuiltInKernels, "1.2", \
      (cl_context context, cl_uint count, const cl_device_id *devices, const char *names, cl_int *status), \
      (context, count, devices, names, status)) \
    X(extra, RETURNS, cl_int, clRetainProgram, "1.0", (cl_program program), (program)) \
    X(extra, RETURNS, cl_int, clReleaseProgram, "1.0", (cl_program program), (program)) \
    X(extra, RETURNS, cl_int, clSetProgramSpecializationConstant, "2.2", \
      (cl_program program, cl_uint id, size_t size, const void *value), (program, id, size, value)) \
    X(extra, RETURNS, cl_int, clBuildProgram, "1.0", \
      (cl_program program, cl_uint count, const cl_device_id *devices, const char *options, \
       driver_notify notify, void *user_data), \
      (program, count, devices, options, notify, user_data)) \
    X(extra, RETURNS, cl_int, clCompileProgram, "1.2", \
      (cl_program program, cl_uint count, const cl_device_id *devices, const char *options, \
       cl_uint header_count, const cl_program *headers, const char **header_names, driver_notify notify, \
       void *user_data), \
      (program, count, devices, options, header_count, headers, header_names, notify, user_data)) \
    X(extra, SETS, cl_program, clLinkProgram, "1.2", \
      (cl_context context, cl_uint count, const cl_device_id *devices, const char *options, \
       cl_uint input_count, const cl_program *inputs, driver_notify notify, void *user_data, \
       cl_int *status), \
      (context, count, devices, options, input_count, inputs, notify, user_data, status)) \
    X(extra, RETURNS, cl_int, clGetProgramInfo, "1.0", \
      (cl_program program, cl_program_info name, QUERY_PARAMETERS), (program, name, QUERY_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clGetProgramBuildInfo, "1.0", \
      (cl_program program, cl_device_id device, cl_program_build_info name, QUERY_PARAMETERS), \
      (program, device, name, QUERY_ARGUMENTS)) \
    X(extra, SETS, cl_kernel, clCreateKernel, "1.0", \
      (cl_program program, const char *name, cl_int *status), (program, name, status)) \
    X(extra, RETURNS, cl_int, clCreateKernelsInProgram, "1.0", \
      (cl_program program, cl_uint capacity, cl_kernel *kernels, cl_uint *count), \
      (program, capacity, kernels, count)) \
    X(extra, SETS, cl_kernel, clCloneKernel, "2.1", (cl_kernel kernel, cl_int *status), (kernel, status)) \
    X(extra, RETURNS, cl_int, clRetainKernel, "1.0", (cl_kernel kernel), (kernel)) \
    X(extra, RETURNS, cl_int, clReleaseKernel, "1.0", (cl_kernel kernel), (kernel)) \
    X(extra, RETURNS, cl_int, clSetKernelArg, "1.0", \
      (cl_kernel kernel, cl_uint index, size_t size, const void *value), (kernel, index, size, value)) \
    X(extra, RETURNS, cl_int, clSetKernelArgSVMPointer, "2.0", \
      (cl_kernel kernel, cl_uint index, const void *pointer), (kernel, index, pointer)) \
    X(extra, RETURNS, cl_int, clSetKernelExecInfo, "2.0", \
      (cl_kernel kernel, cl_kernel_exec_info name, size_t size, const void *value), \
      (kernel, name, size, value)) \
    X(extra, RETURNS, cl_int, clGetKernelInfo, "1.0", \
      (cl_kernel kernel, cl_kernel_info name, QUERY_PARAMETERS), (kernel, name, QUERY_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clGetKernelArgInfo, "1.2", \
      (cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, QUERY_PARAMETERS), \
      (kernel, index, name, QUERY_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clGetKernelWorkGroupInfo, "1.0", \
      (cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name, QUERY_PARAMETERS), \
      (kernel, device, name, QUERY_ARGUMENTS)) \
    X(extra, SETS, cl_command_queue, clCreateCommandQueue, "1.0", \
      (cl_context context, cl_device_id device, cl_command_queue_properties properties, cl_int *status), \
      (context, device, properties, status)) \
    X(extra, SETS, cl_command_queue, clCreateCommandQueueWithProperties, "2.0", \
      (cl_context context, cl_device_id device, const cl_queue_properties *properties, cl_int *status), \
      (context, device, properties, status)) \
    X(extra, RETURNS, cl_int, clRetainCommandQueue, "1.0", (cl_command_queue queue), (queue)) \
    X(extra, RETURNS, cl_int, clReleaseCommandQueue, "1.0", (cl_command_queue queue), (queue)) \
    X(extra, RETURNS, cl_int, clGetCommandQueueInfo, "1.0", \
      (cl_command_queue queue, cl_command_queue_info name, QUERY_PARAMETERS), \
      (queue, name, QUERY_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clSetEventCallback, "1.1", \
      (cl_event event, cl_int state, driver_event_reached notify, void *user_data), \
      (event, state, notify, user_data)) \
    X(extra, RETURNS, cl_int, clGetEventInfo, "1.0", \
      (cl_event event, cl_event_info name, QUERY_PARAMETERS), (event, name, QUERY_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clGetEventProfilingInfo, "1.0", \
      (cl_event event, cl_profiling_info name, QUERY_PARAMETERS), (event, name, QUERY_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clFinish, "1.0", (cl_command_queue queue), (queue)) \
    X(extra, RETURNS, cl_int, clFlush, "1.0", (cl_command_queue queue), (queue)) \
    X(extra, RETURNS, cl_int, clWaitForEvents, "1.0", (cl_uint count, const cl_event *events), (count, events)) \
    X(extra, RETURNS, cl_int, clEnqueueNDRangeKernel, "1.0", \
      (cl_command_queue queue, cl_kernel kernel, cl_uint work_dim, const size_t *offset, \
       const size_t *global, const size_t *local, EVENT_PARAMETERS), \
      (queue, kernel, work_dim, offset, global, local, EVENT_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clEnqueueTask, "1.0", \
      (cl_command_queue queue, cl_kernel kernel, EVENT_PARAMETERS), (queue, kernel, EVENT_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clEnqueueNativeKernel, "1.0", \
      (cl_command_queue queue, driver_native function, void *arguments, size_t size, cl_uint memory_count, \
       const cl_mem *memories, const void **places, EVENT_PARAMETERS), \
      (queue, function, arguments, size, memory_count, memories, places, EVENT_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clEnqueueReadBuffer, "1.0", \
      (cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size, void *host, \
       EVENT_PARAMETERS), \
      (queue, buffer, blocking, offset, size, host, EVENT_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clEnqueueWriteBuffer, "1.0", \
      (cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size, \
       const void *host, EVENT_PARAMETERS), \
      (queue, buffer, blocking, offset, size, host, EVENT_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clEnqueueCopyBuffer, "1.0", \
      (cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset, size_t size, \
       EVENT_PARAMETERS), \
      (queue, from, to, from_offset, to_offset, size, EVENT_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clEnqueueFillBuffer, "1.2", \
      (cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_size, size_t offset, \
       size_t size, EVENT_PARAMETERS), \
      (queue, buffer, pattern, pattern_size, offset, size, EVENT_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clEnqueueReadBufferRect, "1.1", \
      (cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t *origin, \
       const size_t *host_origin, const size_t *region, size_t row, size_t slice, size_t host_row, \
       size_t host_slice, void *host, EVENT_PARAMETERS), \
      (queue, buffer, blocking, origin, host_origin, region, row, slice, host_row, host_slice, host, \
       EVENT_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clEnqueueWriteBufferRect, "1.1", \
      (cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t *origin, \
       const size_t *host_origin, const size_t *region, size_t row, size_t slice, size_t host_row, \
       size_t host_slice, const void *host, EVENT_PARAMETERS), \
      (queue, buffer, blocking, origin, host_origin, region, row, slice, host_row, host_slice, host, \
       EVENT_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clEnqueueCopyBufferRect, "1.1", \
      (cl_command_queue queue, cl_mem from, cl_mem to, const size_t *origin, const size_t *to_origin, \
       const size_t *region, size_t row, size_t slice, size_t to_row, size_t to_slice, EVENT_PARAMETERS), \
      (queue, from, to, origin, to_origin, region, row, slice, to_row, to_slice, EVENT_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clEnqueueReadImage, "1.0", \
      (cl_command_queue queue, cl_mem image, cl_bool blocking, const size_t *origin, const size_t *region, \
       size_t row, size_t slice, void *host, EVENT_PARAMETERS), \
      (queue, image, blocking, origin, region, row, slice, host, EVENT_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clEnqueueWriteImage, "1.0", \
      (cl_command_queue queue, cl_mem image, cl_bool blocking, const size_t *origin, const size_t *region, \
       size_t row, size_t slice, const void *host, EVENT_PARAMETERS), \
      (queue, image, blocking, origin, region, row, slice, host, EVENT_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clEnqueueCopyImage, "1.0", \
      (cl_command_queue queue, cl_mem image, cl_mem to, const size_t *origin, const size_t *to_origin, \
       const size_t *region, EVENT_PARAMETERS), \
      (queue, image, to, origin, to_origin, region, EVENT_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clEnqueueFillImage, "1.2", \
      (cl_command_queue queue, cl_mem image, const void *colour, const size_t *origin, const size_t *region, \
       EVENT_PARAMETERS), \
      (queue, image, colour, origin, region, EVENT_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clEnqueueCopyImageToBuffer, "1.0", \
      (cl_command_queue queue, cl_mem image, cl_mem buffer, const size_t *origin, const size_t *region, \
       size_t offset, EVENT_PARAMETERS), \
      (queue, image, buffer, origin, region, offset, EVENT_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clEnqueueCopyBufferToImage, "1.0", \
      (cl_command_queue queue, cl_mem buffer, cl_mem image, size_t offset, const size_t *origin, \
       const size_t *region, EVENT_PARAMETERS), \
      (queue, buffer, image, offset, origin, region, EVENT_ARGUMENTS)) \
    X(extra, SETS, void *, clEnqueueMapBuffer, "1.0", \
      (cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags, size_t offset, \
       size_t size, EVENT_PARAMETERS, cl_int *status), \
      (queue, buffer, blocking, flags, offset, size, EVENT_ARGUMENTS, status)) \
    X(extra, SETS, void *, clEnqueueMapImage, "1.0", \
      (cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags, const size_t *origin, \
       const size_t *region, size_t *row, size_t *slice, EVENT_PARAMETERS, cl_int *status), \
      (queue, image, blocking, flags, origin, region, row, slice, EVENT_ARGUMENTS, status)) \
    X(extra, RETURNS, cl_int, clEnqueueUnmapMemObject, "1.0", \
      (cl_command_queue queue, cl_mem memory, void *host, EVENT_PARAMETERS), \
      (queue, memory, host, EVENT_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clEnqueueMigrateMemObjects, "1.2", \
      (cl_command_queue queue, cl_uint count, const cl_mem *memories, cl_mem_migration_flags flags, \
       EVENT_PARAMETERS), \
      (queue, count, memories, flags, EVENT_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clEnqueueSVMMemcpy, "2.0", \
      (cl_command_queue queue, cl_bool blocking, void *to, const void *from, size_t size, EVENT_PARAMETERS), \
      (queue, blocking, to, from, size, EVENT_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clEnqueueSVMMemFill, "2.0", \
      (cl_command_queue queue, void *to, const void *pattern, size_t pattern_size, size_t size, \
       EVENT_PARAMETERS), \
      (queue, to, pattern, pattern_size, size, EVENT_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clEnqueueSVMMap, "2.0", \
      (cl_command_queue queue, cl_bool blocking, cl_map_flags flags, void *pointer, size_t size, \
       EVENT_PARAMETERS), \
      (queue, blocking, flags, pointer, size, EVENT_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clEnqueueSVMUnmap, "2.0", \
      (cl_command_queue queue, void *pointer, EVENT_PARAMETERS), (queue, pointer, EVENT_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clEnqueueSVMMigrateMem, "2.1", \
      (cl_command_queue queue, cl_uint count, const void **pointers, const size_t *sizes, \
       cl_mem_migration_flags flags, EVENT_PARAMETERS), \
      (queue, count, pointers, sizes, flags, EVENT_ARGUMENTS)) \
    X(extra, SETS, cl_mem, clCreateBuffer, "1.0", \
      (cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status), \
      (context, flags, size, host, status)) \
    X(extra, SETS, cl_mem, clCreateBufferWithProperties, "3.0", \
      (cl_context context, const cl_mem_properties *properties, cl_mem_flags flags, size_t size, \
       void *host, cl_int *status), \
      (context, properties, flags, size, host, status)) \
    X(extra, SETS, cl_mem, clCreateSubBuffer, "1.1", \
      (cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type, const void *region, cl_int *status), \
      (buffer, flags, type, region, status)) \
    X(extra, SETS, cl_mem, clCreateImage, "1.2", \
      (cl_context context, cl_mem_flags flags, const cl_image_format *format, const cl_image_desc *shape, \
       void *host, cl_int *status), \
      (context, flags, format, shape, host, status)) \
    X(extra, SETS, cl_mem, clCreateImageWithProperties, "3.0", \
      (cl_context context, const cl_mem_properties *properties, cl_mem_flags flags, \
       const cl_image_format *format, const cl_image_desc *shape, void *host, cl_int *status), \
      (context, properties, flags, format, shape, host, status)) \
    X(extra, SETS, cl_mem, clCreateImage2D, "1.0", \
      (cl_context context, cl_mem_flags flags, const cl_image_format *format, size_t width, size_t height, \
       size_t row, void *host, cl_int *status), \
      (context, flags, format, width, height, row, host, status)) \
    X(extra, SETS, cl_mem, clCreateImage3D, "1.0", \
      (cl_context context, cl_mem_flags flags, const cl_image_format *format, size_t width, size_t height, \
       size_t depth, size_t row, size_t slice, void *host, cl_int *status), \
      (context, flags, format, width, height, depth, row, slice, host, status)) \
    X(extra, RETURNS, cl_int, clRetainMemObject, "1.0", (cl_mem memory), (memory)) \
    X(extra, RETURNS, cl_int, clReleaseMemObject, "1.0", (cl_mem memory), (memory)) \
    X(extra, RETURNS, cl_int, clSetMemObjectDestructorCallback, "1.1", \
      (cl_mem memory, driver_memory_gone notify, void *user_data), (memory, notify, user_data)) \
    X(extra, RETURNS, cl_int, clRetainContext, "1.0", (cl_context context), (context)) \
    X(extra, RETURNS, cl_int, clReleaseContext, "1.0", (cl_context context), (context)) \
    X(extra, RETURNS, cl_int, clGetMemObjectInfo, "1.0", \
      (cl_mem memory, cl_mem_info name, QUERY_PARAMETERS), (memory, name, QUERY_ARGUMENTS)) \
    X(extra, SETS, cl_mem, clCreatePipe, "2.0", \
      (cl_context context, cl_mem_flags flags, cl_uint packet_size, cl_uint packets, \
       const cl_pipe_properties *properties, cl_int *status), \
      (context, flags, packet_size, packets, properties, status)) \
    X(extra, SETS, cl_event, clCreateUserEvent, "1.1", (cl_context context, cl_int *status), (context, status)) \
    X(extra, RETURNS, cl_int, clSetContextDestructorCallback, "3.0", \
      (cl_context context, driver_context_gone notify, void *user_data), (context, notify, user_data)) \
    X(extra, RETURNS, cl_int, clSetCommandQueueProperty, "1.0", \
      (cl_command_queue queue, cl_command_queue_properties properties, cl_bool enable, \
       cl_command_queue_properties *before), \
      (queue, properties, enable, before)) \
    X(extra, HAS_NO, void *, clSVMAlloc, "2.0", \
      (cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment), \
      (context, flags, size, alignment)) \
    X(extra, HAS_NO, void, clSVMFree, "2.0", (cl_context context, void *pointer), (context, pointer)) \
    X(extra, RETURNS, cl_int, clEnqueueSVMFree, "2.0", \
      (cl_command_queue queue, cl_uint count, void **pointers, driver_svm_free function, void *user_data, \
       EVENT_PARAMETERS), \
      (queue, count, pointers, function, user_data, EVENT_ARGUMENTS))

/* These are wrapped only so that the first call starts the shim, and a trace shows their failures. */
#define CALLS_FORWARDED(X, extra) \
    X(extra, RETURNS, cl_int, clGetPlatformIDs, "1.0", \
      (cl_uint capacity, cl_platform_id *platforms, cl_uint *count), (capacity, platforms, count)) \
    X(extra, RETURNS, cl_int, clGetPlatformInfo, "1.0", \
      (cl_platform_id platform, cl_platform_info name, QUERY_PARAMETERS), (platform, name, QUERY_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clGetDeviceIDs, "1.0", \
      (cl_platform_id platform, cl_device_type type, cl_uint capacity, cl_device_id *devices, \
       cl_uint *count), \
      (platform, type, capacity, devices, count)) \
    X(extra, RETURNS, cl_int, clGetDeviceInfo, "1.0", \
      (cl_device_id device, cl_device_info name, QUERY_PARAMETERS), (device, name, QUERY_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clCreateSubDevices, "1.2", \
      (cl_device_id device, const cl_device_partition_property *properties, cl_uint capacity, \
       cl_device_id *devices, cl_uint *count), \
      (device, properties, capacity, devices, count)) \
    X(extra, RETURNS, cl_int, clRetainDevice, "1.2", (cl_device_id device), (device)) \
    X(extra, RETURNS, cl_int, clReleaseDevice, "1.2", (cl_device_id device), (device)) \
    X(extra, RETURNS, cl_int, clGetSupportedImageFormats, "1.0", \
      (cl_context context, cl_mem_flags flags, cl_mem_object_type type, cl_uint capacity, \
       cl_image_format *formats, cl_uint *count), \
      (context, flags, type, capacity, formats, count)) \
    X(extra, RETURNS, cl_int, clGetImageInfo, "1.0", \
      (cl_mem image, cl_image_info name, QUERY_PARAMETERS), (image, name, QUERY_ARGUMENTS)) \
    X(extra, SETS, cl_sampler, clCreateSampler, "1.0", \
      (cl_context context, cl_bool normalised, cl_addressing_mode addressing, cl_filter_mode filter, \
       cl_int *status), \
      (context, normalised, addressing, filter, status)) \
    X(extra, SETS, cl_sampler, clCreateSamplerWithProperties, "2.0", \
      (cl_context context, const cl_sampler_properties *properties, cl_int *status), \
      (context, properties, status)) \
    X(extra, RETURNS, cl_int, clRetainSampler, "1.0", (cl_sampler sampler), (sampler)) \
    X(extra, RETURNS, cl_int, clReleaseSampler, "1.0", (cl_sampler sampler), (sampler)) \
    X(extra, RETURNS, cl_int, clSetUserEventStatus, "1.1", (cl_event event, cl_int state), (event, state)) \
    X(extra, RETURNS, cl_int, clRetainEvent, "1.0", (cl_event event), (event)) \
    X(extra, RETURNS, cl_int, clReleaseEvent, "1.0", (cl_event event), (event)) \
    X(extra, RETURNS, cl_int, clEnqueueMarker, "1.0", (cl_command_queue queue, cl_event *event), (queue, event)) \
    X(extra, RETURNS, cl_int, clEnqueueBarrier, "1.0", (cl_command_queue queue), (queue)) \
    X(extra, RETURNS, cl_int, clEnqueueWaitForEvents, "1.0", \
      (cl_command_queue queue, cl_uint count, const cl_event *events), (queue, count, events)) \
    X(extra, RETURNS, cl_int, clEnqueueMarkerWithWaitList, "1.2", \
      (cl_command_queue queue, EVENT_PARAMETERS), (queue, EVENT_ARGUMENTS)) \
    X(extra, RETURNS, cl_int, clEnqueueBarrierWithWaitList, "1.2", \
      (cl_command_queue queue, EVENT_PARAMETERS), (queue, EVENT_ARGUMENTS))

#define CALLS_WRAPPED(X, extra) CALLS_HANDLED(X, extra) CALLS_FORWARDED(X, extra)
/* clang-format on */

/* Fills the gaps in a table of next calls from a library handle, or from RTLD_NEXT. What an old loader lacks
 * stays NULL. False if it is no loader at all. */
bool calls_load(cl_icd_dispatch *table, void *library);

/* The C library's dlsym, past our own hook. */
void *(*calls_real_dlsym(void))(void *library, const char *name);
/* A lookup that leaves no error behind for the application's dlerror. */
void *calls_lookup(void *library, const char *name);
