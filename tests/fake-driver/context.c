/* Contexts and their memory. */
#include "fake.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* As NVIDIA's does for each context, unless its cache has them. Another program's file comes with them. */
static void compile_start_up_kernels(void)
{
    const char *top = getenv("CUDA_CACHE_PATH");
    const char *files[][2] = {{"c/3/9bb8", PTX_MARK}, {"5/f/41d9", "kernel void secret(void) {}"}};
    if (!knobs.start_up || !top)
        return;
    for (size_t i = 0; i < 2; i++) {
        char *path = format("%s/%s", top, files[i][0]);
        for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
            *slash = '\0';
            mkdir(path, 0700);
        }
        FILE *file = fopen(path, "wx");
        count_add(COUNT_COMPILES, file && !i);
        if (file) {
            fputs(files[i][1], file);
            fclose(file);
        }
        free(path);
    }
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices,
                                 void (*notify)(const char *, const void *, size_t, void *), void *user_data,
                                 cl_int *status)
{
    struct devices chosen = {0};
    if (!count || count > MAX_DEVICES || !devices || (user_data && !notify))
        return with_status(NULL, CL_INVALID_VALUE, status);
    for (cl_uint i = 0; i < count; i++) {
        if (!object_is(devices[i], KIND_DEVICE))
            return with_status(NULL, CL_INVALID_DEVICE, status);
        if (devices_find(&chosen, devices[i]) < 0)
            chosen.list[chosen.count++] = devices[i];
    }
    compile_start_up_kernels();
    cl_context context = object_new(KIND_CONTEXT, sizeof *context, NULL);
    context->devices = chosen;
    return with_status(context, CL_SUCCESS, status);
}

static cl_int retain_context(cl_context context)
{
    return object_retain(context, KIND_CONTEXT, CL_INVALID_CONTEXT);
}

static cl_int release_context(cl_context context)
{
    return object_release(context, KIND_CONTEXT, CL_INVALID_CONTEXT);
}

static cl_int get_context_info(cl_context context, cl_context_info name, size_t size, void *value,
                               size_t *size_out)
{
    struct query query = {size, value, size_out};
    if (!object_is(context, KIND_CONTEXT))
        return CL_INVALID_CONTEXT;
    switch (name) {
    case CL_CONTEXT_REFERENCE_COUNT:
        return ANSWER(query, cl_uint, object_references(context));
    case CL_CONTEXT_NUM_DEVICES:
        return ANSWER(query, cl_uint, context->devices.count);
    case CL_CONTEXT_DEVICES:
        return answer(query, context->devices.list, context->devices.count * sizeof(cl_device_id));
    case CL_CONTEXT_PROPERTIES:
        return answer(query, NULL, 0);
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_int on_context_death(cl_context context, void (*notify)(cl_context, void *), void *user_data)
{
    if (!object_is(context, KIND_CONTEXT))
        return CL_INVALID_CONTEXT;
    if (!notify)
        return CL_INVALID_VALUE;
    object_on_death(context, (void (*)(void *, void *))notify, user_data);
    return CL_SUCCESS;
}

static void destroy_buffer(void *object)
{
    object_drop(((cl_mem)object)->context);
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status)
{
    if (!object_is(context, KIND_CONTEXT))
        return with_status(NULL, CL_INVALID_CONTEXT, status);
    if (!size || size > 1 << 30)
        return with_status(NULL, CL_INVALID_BUFFER_SIZE, status);
    if (!host != !(flags & (CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR)))
        return with_status(NULL, CL_INVALID_HOST_PTR, status);
    /* The padding lets a launch use eight bytes of any buffer. */
    cl_mem buffer = object_new(KIND_BUFFER, sizeof *buffer + size + sizeof(uint64_t), destroy_buffer);
    buffer->context = object_hold(context);
    buffer->size = size;
    if (host)
        memcpy(buffer->data, host, size);
    return with_status(buffer, CL_SUCCESS, status);
}

static cl_int retain_buffer(cl_mem buffer)
{
    return object_retain(buffer, KIND_BUFFER, CL_INVALID_MEM_OBJECT);
}

static cl_int release_buffer(cl_mem buffer)
{
    return object_release(buffer, KIND_BUFFER, CL_INVALID_MEM_OBJECT);
}

static cl_int get_buffer_info(cl_mem buffer, cl_mem_info name, size_t size, void *value, size_t *size_out)
{
    struct query query = {size, value, size_out};
    if (!object_is(buffer, KIND_BUFFER))
        return CL_INVALID_MEM_OBJECT;
    switch (name) {
    case CL_MEM_TYPE:
        return ANSWER(query, cl_mem_object_type, CL_MEM_OBJECT_BUFFER);
    case CL_MEM_SIZE:
        return ANSWER(query, size_t, buffer->size);
    case CL_MEM_CONTEXT:
        return ANSWER(query, cl_context, buffer->context);
    case CL_MEM_REFERENCE_COUNT:
        return ANSWER(query, cl_uint, object_references(buffer));
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_int on_buffer_death(cl_mem buffer, void (*notify)(cl_mem, void *), void *user_data)
{
    if (!object_is(buffer, KIND_BUFFER))
        return CL_INVALID_MEM_OBJECT;
    if (!notify)
        return CL_INVALID_VALUE;
    object_on_death(buffer, (void (*)(void *, void *))notify, user_data);
    return CL_SUCCESS;
}

static void *svm_allocate(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment)
{
    return object_is(context, KIND_CONTEXT) && size ? allocate(size + sizeof(uint64_t)) : NULL;
}

static void svm_free(cl_context context, void *pointer)
{
    free(pointer);
}

void context_install(cl_icd_dispatch *table)
{
    table->clCreateContext = create_context;
    table->clRetainContext = retain_context;
    table->clReleaseContext = release_context;
    table->clGetContextInfo = get_context_info;
    table->clSetContextDestructorCallback = on_context_death;
    table->clCreateBuffer = create_buffer;
    table->clRetainMemObject = retain_buffer;
    table->clReleaseMemObject = release_buffer;
    table->clGetMemObjectInfo = get_buffer_info;
    table->clSetMemObjectDestructorCallback = on_buffer_death;
    table->clSVMAlloc = svm_allocate;
    table->clSVMFree = svm_free;
}
