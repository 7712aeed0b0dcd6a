/* Steps that create kernels, set them up and launch them. */
#include "model.h"

/* A letter for each parameter: memory, local, int or long. */
static const struct {
    const char *name;
    const char *parameters;
} signatures[] = {
    {"plain", "mi"},   {"plain", "mwi"},
    {"mixed", "mmlw"}, {"stateful", "m"},
    {"bare", ""},      {"wide", "miiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiilm"},
};
static const char *const names[] = {"plain",    "plain",    "plain", "mixed", "mixed", "mixed",
                                    "stateful", "stateful", "bare",  "wide",  "plai",  NULL};

/* The fake driver takes any memory as shared. */
static cl_ulong shared;

static const char *parameters_of(const struct thing *kernel)
{
    char name[32];
    cl_uint count;
    CHECK(clGetKernelInfo(kernel->handle, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL));
    CHECK(clGetKernelInfo(kernel->handle, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL));
    for (size_t i = 0; i < COUNT(signatures); i++)
        if (!strcmp(signatures[i].name, name) && strlen(signatures[i].parameters) == count)
            return signatures[i].parameters;
    return "";
}

static struct thing *create(struct thing *program, const char *name)
{
    cl_int status = 1;
    void *handle = handle_of(program);
    cl_kernel kernel = clCreateKernel(handle, name, one_in(9) ? NULL : &status);
    say("kernel %s of %s = %d", name ? name : "NULL", name_of(program), status);
    return adopt(KERNEL, kernel, program);
}

void step_kernel(void)
{
    struct thing *program = pick(PROGRAM, NULL);
    create(program, ONE_OF(names));
}

void step_all_kernels(void)
{
    struct thing *program = pick(PROGRAM, NULL);
    cl_kernel kernels[8] = {0};
    cl_uint capacity = one_in(4) ? below(4) : COUNT(kernels), count = 0;
    bool count_only = one_in(4), no_count = one_in(4);
    cl_int status = clCreateKernelsInProgram(handle_of(program), count_only ? 0 : capacity,
                                             count_only ? NULL : kernels, no_count ? NULL : &count);
    say("all kernels of %s = %d, %u", name_of(program), status, status ? 0 : count);
    for (size_t i = 0; status == CL_SUCCESS && i < COUNT(kernels); i++)
        adopt(KERNEL, kernels[i], program);
}

static bool has_dead_buffer(const struct thing *kernel)
{
    for (size_t i = 0; i < MAX_ARGUMENTS; i++)
        if (kernel->buffers[i] && kernel->buffers[i]->dead)
            return true;
    return false;
}

void step_clone(void)
{
    struct thing *kernel = pick(KERNEL, NULL);
    cl_int status;
    if (!kernel || world.version < 30 || has_dead_buffer(kernel))
        return;
    cl_kernel handle = clCloneKernel(handle_of(kernel), &status);
    say("clone %s = %d", name_of(kernel), status);
    struct thing *copy = adopt(KERNEL, handle, kernel->parent);
    if (copy)
        memcpy(copy->buffers, kernel->buffers, sizeof copy->buffers);
}

static cl_int set_shared(const struct thing *kernel, cl_uint index)
{
    if (one_in(2))
        return clSetKernelArgSVMPointer(kernel->handle, index, &shared);
    cl_int (*set_usm)(cl_kernel, cl_uint, const void *) =
        clGetExtensionFunctionAddressForPlatform(world.platform, "clSetKernelArgMemPointerINTEL");
    return set_usm(kernel->handle, index, &shared);
}

static cl_int set_argument(struct thing *kernel, cl_uint index, char letter)
{
    static const size_t local_sizes[] = {4, 64, 64, 1024, 40000, 0};
    struct thing *buffer = NULL;
    cl_long value = below(3);
    cl_int status;
    if (letter == 'm' && world.version >= 30 && one_in(8)) {
        status = set_shared(kernel, index);
    } else if (letter == 'm') {
        buffer = one_in(12) ? NULL : pick(BUFFER, kernel);
        status = clSetKernelArg(kernel->handle, index, sizeof(cl_mem), buffer ? &buffer->handle : NULL);
    } else if (letter == 'l') {
        status = clSetKernelArg(kernel->handle, index, ONE_OF(local_sizes), NULL);
    } else {
        status = clSetKernelArg(kernel->handle, index, letter == 'i' ? sizeof(cl_int) : sizeof value, &value);
    }
    if (status == CL_SUCCESS)
        kernel->buffers[index] = buffer;
    return status;
}

/* One argument, rightly or wrongly. A long is never given for memory, nor memory for a long. */
void step_argument(void)
{
    struct thing *kernel = pick(KERNEL, NULL);
    if (!kernel)
        return;
    const char *parameters = parameters_of(kernel);
    cl_uint index = below(strlen(parameters) + 1);
    char letter = parameters[index] && !one_in(3) ? parameters[index] : "il"[below(2)];
    say("argument %u of %s as %c = %d", index, name_of(kernel), letter, set_argument(kernel, index, letter));
}

void step_exec_info(void)
{
    struct thing *kernel = pick(KERNEL, NULL);
    void *pointers[] = {&shared, &shared};
    size_t size = one_in(5) ? 3 : (1 + below(2)) * sizeof *pointers;
    if (kernel && world.version >= 30)
        say("exec info %zu of %s = %d", size, name_of(kernel),
            clSetKernelExecInfo(kernel->handle, CL_KERNEL_EXEC_INFO_SVM_PTRS, size, pointers));
}

static void set_arguments(struct thing *kernel)
{
    const char *parameters = parameters_of(kernel);
    size_t count = strlen(parameters),
           skipped = one_in(5) ? count - 1 - below(count < 3 ? count + 1 : 3) : count;
    cl_int statuses[MAX_ARGUMENTS] = {0};
    for (cl_uint i = 0; i < count; i++)
        statuses[i] = i == skipped ? 1 : set_argument(kernel, i, parameters[i]);
    say("arguments of %s but %zd = %08x", name_of(kernel), skipped, checksum(statuses, sizeof statuses));
}

static void show_memory(const struct thing *queue)
{
    for (int i = 0; i < 3; i++) {
        const struct thing *buffer = pick(BUFFER, queue);
        cl_ulong content = 0;
        if (!buffer)
            return;
        cl_int status = clEnqueueReadBuffer(queue->handle, buffer->handle, CL_TRUE, 0, sizeof content,
                                            &content, 0, NULL, NULL);
        say("read %s = %d, %016llx, shared %016llx", name_of(buffer), status, (unsigned long long)content,
            (unsigned long long)shared);
    }
}

static void launch(struct thing *kernel)
{
    static const size_t globals[][3] = {{8, 1, 1}, {8, 1, 1}, {16, 2, 1}, {7, 1, 1}};
    static const size_t four[3] = {4, 1, 1};
    struct thing *queue = pick(QUEUE, kernel), *wait = one_in(6) ? pick(EVENT, kernel) : NULL;
    cl_event event = NULL, *event_out = one_in(4) ? &event : NULL;
    const cl_event *waits = wait ? (const cl_event *)&wait->handle : NULL;
    cl_uint work_dim = one_in(20) ? 4 * below(2) : 1 + below(3);
    const size_t *global = one_in(30) ? NULL : ONE_OF(globals);
    const size_t *local = one_in(2) ? four : NULL;
    const size_t *offset = one_in(5) ? four : NULL;
    if (!queue || has_dead_buffer(kernel))
        return;
    void *handle = handle_of(kernel);
    cl_int status = one_in(10) ? clEnqueueTask(queue->handle, handle, wait != NULL, waits, event_out)
                               : clEnqueueNDRangeKernel(queue->handle, handle, work_dim, offset, global,
                                                        local, wait != NULL, waits, event_out);
    say("launch %s on %s = %d", name_of(kernel), name_of(queue), status);
    adopt(EVENT, event, queue);
    if (status == CL_SUCCESS)
        show_memory(queue);
}

void step_launch(void)
{
    struct thing *kernel = pick(KERNEL, NULL);
    if (kernel && !one_in(4))
        set_arguments(kernel);
    if (kernel)
        launch(kernel);
}

void launch_plain(struct thing *program)
{
    struct thing *kernel = create(program, "plain");
    if (!kernel)
        return;
    set_arguments(kernel);
    launch(kernel);
    release(kernel);
}

/* What the pool is for: one kernel after another of the same name. */
void step_churn(void)
{
    struct thing *program = pick(PROGRAM, NULL);
    const char *name = ONE_OF(names);
    for (unsigned rounds = 2 + below(2); rounds; rounds--) {
        struct thing *kernel = create(program, name);
        if (!kernel)
            return;
        interrogate(kernel, 2);
        if (!one_in(5))
            set_arguments(kernel);
        launch(kernel);
        if (rounds > 1)
            release(kernel);
    }
}
