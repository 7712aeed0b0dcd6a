#include "tests/api/programs/api/scenario.h"

#include <ctype.h>

#define UNTOUCHED 0xa5
#define NO_SUCH_QUERY 0x7777

enum subject {
    PROGRAM,
    BUILD,
    KERNEL,
    ARGUMENT,
    WORK_GROUP,
    SUB_GROUP
};

struct question {
    enum subject subject;
    cl_uint name;
    const char *label;
};

struct target {
    cl_program program;
    cl_kernel kernel;
    cl_device_id device;
    cl_uint index;
};

/* clang-format off */
#define ASK(subject, name) {subject, name, #name}

static const struct question about_programs[] = {
    ASK(PROGRAM, CL_PROGRAM_CONTEXT), ASK(PROGRAM, CL_PROGRAM_NUM_DEVICES), ASK(PROGRAM, CL_PROGRAM_DEVICES),
    ASK(PROGRAM, CL_PROGRAM_SOURCE), ASK(PROGRAM, CL_PROGRAM_IL), ASK(PROGRAM, CL_PROGRAM_NUM_KERNELS),
    ASK(PROGRAM, CL_PROGRAM_KERNEL_NAMES), ASK(PROGRAM, CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT),
    ASK(PROGRAM, CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT), ASK(PROGRAM, NO_SUCH_QUERY),
    ASK(BUILD, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE), ASK(BUILD, NO_SUCH_QUERY),
};
static const struct question about_builds[] = {
    ASK(BUILD, CL_PROGRAM_BUILD_STATUS), ASK(BUILD, CL_PROGRAM_BUILD_OPTIONS),
    ASK(BUILD, CL_PROGRAM_BUILD_LOG), ASK(BUILD, CL_PROGRAM_BINARY_TYPE),
};
static const struct question about_kernels[] = {
    ASK(KERNEL, CL_KERNEL_FUNCTION_NAME), ASK(KERNEL, CL_KERNEL_NUM_ARGS), ASK(KERNEL, CL_KERNEL_CONTEXT),
    ASK(KERNEL, CL_KERNEL_REFERENCE_COUNT), ASK(KERNEL, CL_KERNEL_PROGRAM), ASK(KERNEL, CL_KERNEL_ATTRIBUTES),
    ASK(KERNEL, NO_SUCH_QUERY),
    ASK(WORK_GROUP, CL_KERNEL_WORK_GROUP_SIZE), ASK(WORK_GROUP, CL_KERNEL_COMPILE_WORK_GROUP_SIZE),
    ASK(WORK_GROUP, CL_KERNEL_LOCAL_MEM_SIZE), ASK(WORK_GROUP, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE),
    ASK(WORK_GROUP, CL_KERNEL_PRIVATE_MEM_SIZE), ASK(WORK_GROUP, CL_KERNEL_GLOBAL_WORK_SIZE),
    ASK(WORK_GROUP, NO_SUCH_QUERY),
    ASK(SUB_GROUP, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE), ASK(SUB_GROUP, CL_KERNEL_MAX_NUM_SUB_GROUPS),
    ASK(SUB_GROUP, CL_KERNEL_COMPILE_NUM_SUB_GROUPS),
};
static const struct question about_arguments[] = {
    ASK(ARGUMENT, CL_KERNEL_ARG_ADDRESS_QUALIFIER), ASK(ARGUMENT, CL_KERNEL_ARG_ACCESS_QUALIFIER),
    ASK(ARGUMENT, CL_KERNEL_ARG_TYPE_NAME), ASK(ARGUMENT, CL_KERNEL_ARG_TYPE_QUALIFIER),
    ASK(ARGUMENT, CL_KERNEL_ARG_NAME), ASK(ARGUMENT, NO_SUCH_QUERY),
};
/* clang-format on */

static struct {
    const void *handle;
    const char *name;
} names[32];
static size_t name_count;

void observe_name(const void *handle, const char *name)
{
    names[name_count].handle = handle;
    names[name_count++].name = name;
}

static const char *name_of(const unsigned char *bytes)
{
    for (size_t i = name_count; i-- > 0;) {
        if (memcmp(bytes, &names[i].handle, sizeof(void *)) == 0)
            return names[i].name;
    }
    return NULL;
}

static void print_bytes(const unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        const char *name = i + sizeof(void *) <= size ? name_of(bytes + i) : NULL;
        if (name) {
            printf("<%s>", name);
            i += sizeof(void *) - 1;
        } else {
            printf(isprint(bytes[i]) ? "%c" : "\\%02x", bytes[i]);
        }
    }
}

static cl_int ask(const struct question *question, const struct target *target, size_t size, void *value,
                  size_t *size_out)
{
    size_t local = 4;
    switch (question->subject) {
    case PROGRAM:
        return clGetProgramInfo(target->program, question->name, size, value, size_out);
    case BUILD:
        return clGetProgramBuildInfo(target->program, target->device, question->name, size, value, size_out);
    case KERNEL:
        return clGetKernelInfo(target->kernel, question->name, size, value, size_out);
    case ARGUMENT:
        return clGetKernelArgInfo(target->kernel, target->index, question->name, size, value, size_out);
    case WORK_GROUP:
        return clGetKernelWorkGroupInfo(target->kernel, target->device, question->name, size, value,
                                        size_out);
    default:
        return clGetKernelSubGroupInfo(target->kernel, target->device, question->name, sizeof local, &local,
                                       size, value, size_out);
    }
}

static void observe(const char *when, const struct question *question, const struct target *target)
{
    static unsigned char answer[1 << 16];
    size_t size = 0, size_out = 0;
    cl_int status = ask(question, target, 0, NULL, &size);
    printf("%s: %s: %d", when, question->label, status);
    if (status != CL_SUCCESS || size + 8 > sizeof answer) {
        printf(", with a buffer %d\n", ask(question, target, 64, answer, NULL));
        return;
    }
    memset(answer, UNTOUCHED, size + 8);
    printf(", size %zu, exact %d \"", size, ask(question, target, size, answer, NULL));
    print_bytes(answer, size);
    status = ask(question, target, size + 8, answer, &size_out);
    printf("\", long %d %s", status, size_out == size ? "same size" : "other size");
    if (size > 0) {
        answer[size - 1] = UNTOUCHED;
        status = ask(question, target, size - 1, answer, NULL);
        printf(", short %d %s", status, answer[size - 1] == UNTOUCHED ? "in bounds" : "overrun");
    }
    printf(", nothing asked %d\n", ask(question, target, 0, NULL, NULL));
}

static void observe_each(const char *when, const struct question *questions, size_t count,
                         const struct target *target)
{
    for (size_t i = 0; i < count; i++) {
        /* AMD's driver divides by the width of a sub-group, which is zero on an offline device. */
        if (questions[i].subject != SUB_GROUP || !getenv("TEST_OFFLINE_DEVICE"))
            observe(when, &questions[i], target);
    }
}

void observe_build(const char *when, cl_program program, cl_device_id device)
{
    observe_each(when, about_builds, COUNT_OF(about_builds), &(struct target){program, NULL, device, 0});
}

void observe_program(const char *when, cl_program program, cl_device_id device)
{
    observe_build(when, program, device);
    observe_each(when, about_programs, COUNT_OF(about_programs), &(struct target){program, NULL, device, 0});
}

void observe_kernel(const char *when, cl_kernel kernel, cl_device_id device)
{
    struct target target = {.kernel = kernel, .device = device};
    observe_each(when, about_kernels, COUNT_OF(about_kernels), &target);
    cl_uint count;
    CHECK(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL));
    /* The last index is one too many. */
    for (; target.index <= count; target.index++) {
        char label[128];
        snprintf(label, sizeof label, "%s, argument %u", when, target.index);
        observe_each(label, about_arguments, COUNT_OF(about_arguments), &target);
    }
}

void observe_references(const char *when, cl_program program)
{
    cl_uint of_program, of_context;
    cl_context context;
    CHECK(clGetProgramInfo(program, CL_PROGRAM_REFERENCE_COUNT, sizeof of_program, &of_program, NULL));
    CHECK(clGetProgramInfo(program, CL_PROGRAM_CONTEXT, sizeof context, &context, NULL));
    CHECK(clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof of_context, &of_context, NULL));
    printf("%s: references to the program %u, to the context %u\n", when, of_program, of_context);
}
