/* Queries, with buffers that are absent, short, exact or long. */
#include "model.h"

enum family {
    OWN,
    BUILD,
    ARGUMENT,
    GROUP,
    PROFILING
};

/* Handles differ from run to run, so they are printed as what they stand for. */
enum shape {
    BYTES,
    OPAQUE,
    DEVICES,
    THE_CONTEXT,
    THE_PARENT
};

struct question {
    enum kind kind;
    enum family family;
    cl_uint name;
    enum shape shape;
    const char *label;
};

#define ASK(kind, family, name, shape)                                                                       \
    {                                                                                                        \
        kind, family, name, shape, #name                                                                     \
    }
enum {
    NO_SUCH_QUERY = 0x7777
};

static const struct question questions[] = {
    ASK(CONTEXT, OWN, CL_CONTEXT_REFERENCE_COUNT, BYTES),
    ASK(CONTEXT, OWN, CL_CONTEXT_DEVICES, DEVICES),
    ASK(QUEUE, OWN, CL_QUEUE_REFERENCE_COUNT, BYTES),
    ASK(QUEUE, OWN, CL_QUEUE_PROPERTIES, BYTES),
    ASK(QUEUE, OWN, CL_QUEUE_PROPERTIES_ARRAY, BYTES),
    ASK(BUFFER, OWN, CL_MEM_REFERENCE_COUNT, BYTES),
    ASK(EVENT, OWN, CL_EVENT_REFERENCE_COUNT, BYTES),
    ASK(EVENT, OWN, CL_EVENT_COMMAND_QUEUE, THE_PARENT),
    ASK(EVENT, PROFILING, CL_PROFILING_COMMAND_END, OPAQUE),
    ASK(PROGRAM, OWN, CL_PROGRAM_REFERENCE_COUNT, BYTES),
    ASK(PROGRAM, OWN, CL_PROGRAM_CONTEXT, THE_CONTEXT),
    ASK(PROGRAM, OWN, CL_PROGRAM_NUM_DEVICES, BYTES),
    ASK(PROGRAM, OWN, CL_PROGRAM_DEVICES, DEVICES),
    ASK(PROGRAM, OWN, CL_PROGRAM_SOURCE, BYTES),
    ASK(PROGRAM, OWN, CL_PROGRAM_IL, BYTES),
    ASK(PROGRAM, OWN, CL_PROGRAM_BINARY_SIZES, BYTES),
    ASK(PROGRAM, OWN, CL_PROGRAM_NUM_KERNELS, BYTES),
    ASK(PROGRAM, OWN, CL_PROGRAM_KERNEL_NAMES, BYTES),
    ASK(PROGRAM, OWN, CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT, BYTES),
    ASK(PROGRAM, OWN, NO_SUCH_QUERY, BYTES),
    ASK(PROGRAM, BUILD, CL_PROGRAM_BUILD_STATUS, BYTES),
    ASK(PROGRAM, BUILD, CL_PROGRAM_BUILD_OPTIONS, BYTES),
    ASK(PROGRAM, BUILD, CL_PROGRAM_BUILD_LOG, BYTES),
    ASK(PROGRAM, BUILD, CL_PROGRAM_BINARY_TYPE, BYTES),
    ASK(PROGRAM, BUILD, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE, BYTES),
    ASK(PROGRAM, BUILD, NO_SUCH_QUERY, BYTES),
    ASK(KERNEL, OWN, CL_KERNEL_FUNCTION_NAME, BYTES),
    ASK(KERNEL, OWN, CL_KERNEL_NUM_ARGS, BYTES),
    ASK(KERNEL, OWN, CL_KERNEL_REFERENCE_COUNT, BYTES),
    ASK(KERNEL, OWN, CL_KERNEL_CONTEXT, THE_CONTEXT),
    ASK(KERNEL, OWN, CL_KERNEL_PROGRAM, THE_PARENT),
    ASK(KERNEL, OWN, CL_KERNEL_ATTRIBUTES, BYTES),
    ASK(KERNEL, OWN, NO_SUCH_QUERY, BYTES),
    ASK(KERNEL, ARGUMENT, CL_KERNEL_ARG_ADDRESS_QUALIFIER, BYTES),
    ASK(KERNEL, ARGUMENT, CL_KERNEL_ARG_ACCESS_QUALIFIER, BYTES),
    ASK(KERNEL, ARGUMENT, CL_KERNEL_ARG_TYPE_NAME, BYTES),
    ASK(KERNEL, ARGUMENT, CL_KERNEL_ARG_TYPE_QUALIFIER, BYTES),
    ASK(KERNEL, ARGUMENT, CL_KERNEL_ARG_NAME, BYTES),
    ASK(KERNEL, ARGUMENT, NO_SUCH_QUERY, BYTES),
    ASK(KERNEL, GROUP, CL_KERNEL_WORK_GROUP_SIZE, BYTES),
    ASK(KERNEL, GROUP, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, BYTES),
    ASK(KERNEL, GROUP, CL_KERNEL_LOCAL_MEM_SIZE, BYTES),
    ASK(KERNEL, GROUP, CL_KERNEL_LOCAL_MEM_SIZE, BYTES),
    ASK(KERNEL, GROUP, CL_KERNEL_PRIVATE_MEM_SIZE, BYTES),
    ASK(KERNEL, GROUP, NO_SUCH_QUERY, BYTES),
};

struct query {
    const struct question *question;
    void *handle;
    cl_device_id device;
    cl_uint index;
};

static cl_int ask(const struct query *query, size_t size, void *value, size_t *size_out)
{
    cl_uint name = query->question->name;
    void *handle = query->handle;
    switch (query->question->family) {
    case BUILD:
        return clGetProgramBuildInfo(handle, query->device, name, size, value, size_out);
    case ARGUMENT:
        return clGetKernelArgInfo(handle, query->index, name, size, value, size_out);
    case GROUP:
        return clGetKernelWorkGroupInfo(handle, query->device, name, size, value, size_out);
    case PROFILING:
        return clGetEventProfilingInfo(handle, name, size, value, size_out);
    case OWN:
        break;
    }
    switch (query->question->kind) {
    case CONTEXT:
        return clGetContextInfo(handle, name, size, value, size_out);
    case QUEUE:
        return clGetCommandQueueInfo(handle, name, size, value, size_out);
    case BUFFER:
        return clGetMemObjectInfo(handle, name, size, value, size_out);
    case PROGRAM:
        return clGetProgramInfo(handle, name, size, value, size_out);
    case KERNEL:
        return clGetKernelInfo(handle, name, size, value, size_out);
    default:
        return clGetEventInfo(handle, name, size, value, size_out);
    }
}

static void translate(const struct thing *thing, enum shape shape, void **words, size_t size)
{
    for (size_t i = 0; shape != BYTES && i < size / sizeof *words; i++) {
        const struct thing *expected = shape == THE_CONTEXT ? thing->context : thing->parent;
        intptr_t meaning =
            shape == DEVICES ? device_number(words[i]) : shape == OPAQUE || words[i] == expected->handle;
        words[i] = (void *)meaning;
    }
}

static void put(const struct thing *thing, const struct question *question)
{
    struct query query = {question, handle_of(thing), world.devices[below(world.device_count)], 0};
    void *buffer[256];
    size_t needed = 0, reported = 7777;
    query.device = one_in(8) ? NULL : query.device;
    query.index = one_in(3) ? below(6) : 0;
    cl_int sized = ask(&query, 0, NULL, &needed);
    needed = sized == CL_SUCCESS && needed < sizeof buffer ? needed : 0;
    const size_t sizes[] = {needed, needed, sizeof buffer, sizeof buffer, needed ? needed - 1 : 0, 0};
    size_t size = ONE_OF(sizes);
    bool no_value = one_in(12), no_size = one_in(3);
    memset(buffer, 0x55, sizeof buffer);
    cl_int status = ask(&query, size, no_value ? NULL : buffer, no_size ? NULL : &reported);
    /* A failing query may leave its outputs either way, but must stay inside them. */
    if (status != CL_SUCCESS) {
        memset(buffer, 0, size);
        reported = 0;
    } else if (!no_value) {
        translate(thing, question->shape, buffer, needed);
    }
    unsigned first;
    memcpy(&first, buffer, sizeof first);
    say("%s of %s, device %d, index %u, room %zu = %d %d, size %zu %zu, starts %08x, sum %08x",
        question->label, name_of(thing), device_number(query.device), query.index, size, sized, status,
        needed, reported, first, checksum(buffer, sizeof buffer));
}

void interrogate(const struct thing *thing, unsigned count)
{
    while (count) {
        const struct question *question = &ONE_OF(questions);
        if (question->kind == thing->kind && (question->family != ARGUMENT || world.version >= 12)) {
            put(thing, question);
            count--;
        }
    }
}
