#include "tools/selftest/queries.h"

#include <glib.h>
#include <string.h>

#define ANSWER_SIZE 65536

enum subject {
    PROGRAM,
    BUILD,
    KERNEL,
    WORK_GROUP,
    ARGUMENT,
};

enum form {
    TEXT,
    INTS,  /* of 32 bits */
    LONGS, /* of 64 bits, as size_t is wherever clshim runs */
};

struct question {
    enum subject subject;
    cl_uint name;
    const char *label;
    enum form form;
};

struct target {
    cl_program program;
    cl_kernel kernel;
    cl_uint argument;
};

union answer {
    char text[ANSWER_SIZE];
    cl_int ints[ANSWER_SIZE / sizeof(cl_int)];
    cl_ulong longs[ANSWER_SIZE / sizeof(cl_ulong)];
};

#define QUESTION(subject, name, form) (&(const struct question){subject, name, #name, form})

static cl_int call(const struct question *question, struct target target, size_t size, void *value,
                   size_t *size_out)
{
    const cl_icd_dispatch *cl = &probe.cl;
    cl_uint name = question->name;
    switch (question->subject) {
    case PROGRAM:
        return cl->clGetProgramInfo(target.program, name, size, value, size_out);
    case BUILD:
        return cl->clGetProgramBuildInfo(target.program, probe.device, name, size, value, size_out);
    case KERNEL:
        return cl->clGetKernelInfo(target.kernel, name, size, value, size_out);
    case WORK_GROUP:
        return cl->clGetKernelWorkGroupInfo(target.kernel, probe.device, name, size, value, size_out);
    default:
        return cl->clGetKernelArgInfo(target.kernel, target.argument, name, size, value, size_out);
    }
}

/* The size first and then the value, as applications ask. The answer lasts until the next call. It is
 * NULL after an error, which is then in the transcript. */
static const union answer *fetch(const struct question *question, struct target target, size_t *size)
{
    static union answer answer;
    memset(&answer, 0, sizeof answer);
    *size = 0;
    cl_int status = call(question, target, 0, NULL, size);
    *size = MIN(*size, sizeof answer - 1);
    if (status == CL_SUCCESS && *size)
        status = call(question, target, *size, &answer, NULL);
    if (status == CL_SUCCESS)
        return &answer;
    probe_status(status);
    return NULL;
}

static void ask(const struct question *question, struct target target)
{
    if (question->subject == ARGUMENT)
        probe_step("%s of argument %u", question->label, target.argument);
    else
        probe_step("%s", question->label);
    size_t size;
    const union answer *answer = fetch(question, target, &size);
    if (!answer)
        return;
    g_autoptr(GString) words = g_string_new("");
    if (question->form == TEXT) {
        g_autofree char *escaped = g_strescape(answer->text, NULL);
        g_string_printf(words, "\"%s\" (%zu bytes)", escaped, size);
    }
    for (size_t i = 0; question->form == INTS && i < size / sizeof(cl_int); i++)
        g_string_append_printf(words, "%d ", answer->ints[i]);
    for (size_t i = 0; question->form == LONGS && i < size / sizeof(cl_ulong); i++)
        g_string_append_printf(words, "%llu ", (unsigned long long)answer->longs[i]);
    probe_answer("%s", g_strchomp(words->str));
}

void queries_build(cl_program program)
{
    struct target target = {.program = program};
    ask(QUESTION(BUILD, CL_PROGRAM_BUILD_STATUS, INTS), target);
    ask(QUESTION(BUILD, CL_PROGRAM_BUILD_OPTIONS, TEXT), target);
    ask(QUESTION(BUILD, CL_PROGRAM_BINARY_TYPE, INTS), target);
}

void queries_log(cl_program program, const char *word)
{
    size_t size;
    probe_step("CL_PROGRAM_BUILD_LOG");
    const union answer *log =
        fetch(QUESTION(BUILD, CL_PROGRAM_BUILD_LOG, TEXT), (struct target){.program = program}, &size);
    if (log)
        probe_answer("%s \"%s\"", strstr(log->text, word) ? "holds" : "lacks", word);
}

void queries_program(cl_program program)
{
    struct target target = {.program = program};
    ask(QUESTION(PROGRAM, CL_PROGRAM_REFERENCE_COUNT, INTS), target);
    ask(QUESTION(PROGRAM, CL_PROGRAM_NUM_DEVICES, INTS), target);
    ask(QUESTION(PROGRAM, CL_PROGRAM_SOURCE, TEXT), target);
    ask(QUESTION(PROGRAM, CL_PROGRAM_NUM_KERNELS, LONGS), target);
    ask(QUESTION(PROGRAM, CL_PROGRAM_KERNEL_NAMES, TEXT), target);
    queries_build(program);
}

static void ask_about_argument(struct target target)
{
    ask(QUESTION(ARGUMENT, CL_KERNEL_ARG_ADDRESS_QUALIFIER, INTS), target);
    ask(QUESTION(ARGUMENT, CL_KERNEL_ARG_ACCESS_QUALIFIER, INTS), target);
    ask(QUESTION(ARGUMENT, CL_KERNEL_ARG_TYPE_NAME, TEXT), target);
    ask(QUESTION(ARGUMENT, CL_KERNEL_ARG_TYPE_QUALIFIER, LONGS), target);
    ask(QUESTION(ARGUMENT, CL_KERNEL_ARG_NAME, TEXT), target);
}

void queries_kernel(cl_kernel kernel, cl_program program)
{
    struct target target = {.kernel = kernel};
    queries_kernel_name(kernel);
    ask(QUESTION(KERNEL, CL_KERNEL_REFERENCE_COUNT, INTS), target);
    ask(QUESTION(KERNEL, CL_KERNEL_ATTRIBUTES, TEXT), target);
    ask(QUESTION(WORK_GROUP, CL_KERNEL_WORK_GROUP_SIZE, LONGS), target);
    ask(QUESTION(WORK_GROUP, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, LONGS), target);
    ask(QUESTION(WORK_GROUP, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, LONGS), target);
    ask(QUESTION(WORK_GROUP, CL_KERNEL_PRIVATE_MEM_SIZE, LONGS), target);
    queries_local_memory(kernel);

    cl_program owner = NULL;
    probe_step("CL_KERNEL_PROGRAM");
    probe.cl.clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof owner, &owner, NULL);
    probe_answer("%s", owner == program ? "the application's program" : "another program");

    cl_uint count = 0;
    probe_step("CL_KERNEL_NUM_ARGS");
    probe.cl.clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    probe_answer("%u", count);
    for (; probe.has_1_2 && target.argument < count; target.argument++)
        ask_about_argument(target);
}

void queries_kernel_name(cl_kernel kernel)
{
    ask(QUESTION(KERNEL, CL_KERNEL_FUNCTION_NAME, TEXT), (struct target){.kernel = kernel});
}

void queries_local_memory(cl_kernel kernel)
{
    ask(QUESTION(WORK_GROUP, CL_KERNEL_LOCAL_MEM_SIZE, LONGS), (struct target){.kernel = kernel});
}
