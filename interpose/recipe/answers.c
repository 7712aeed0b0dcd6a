#include "recipe/answers.h"

#include "base/log.h"

#include <stdlib.h>
#include <string.h>

/* An answer's field is this, then the value. */
struct answer_head {
    uint32_t name;
    uint32_t index;
    int32_t status;
};

struct question {
    const cl_icd_dispatch *next;
    cl_int (*ask)(const struct question *question, size_t size, void *value, size_t *size_out);
    cl_program program;
    cl_kernel kernel;
    cl_device_id device;
    cl_uint name;
    cl_uint index;
};

static cl_int ask_program(const struct question *q, size_t size, void *value, size_t *size_out)
{
    return q->next->clGetProgramInfo(q->program, q->name, size, value, size_out);
}

static cl_int ask_build(const struct question *q, size_t size, void *value, size_t *size_out)
{
    return q->next->clGetProgramBuildInfo(q->program, q->device, q->name, size, value, size_out);
}

static cl_int ask_kernel(const struct question *q, size_t size, void *value, size_t *size_out)
{
    return q->next->clGetKernelInfo(q->kernel, q->name, size, value, size_out);
}

static cl_int ask_argument(const struct question *q, size_t size, void *value, size_t *size_out)
{
    return q->next->clGetKernelArgInfo(q->kernel, q->index, q->name, size, value, size_out);
}

static cl_int ask_work_group(const struct question *q, size_t size, void *value, size_t *size_out)
{
    return q->next->clGetKernelWorkGroupInfo(q->kernel, q->device, q->name, size, value, size_out);
}

static cl_int append_value(const struct question *question, struct buffer *out)
{
    size_t start = out->size, size = 0;
    cl_int status = question->ask(question, 0, NULL, &size);
    if (status != CL_SUCCESS || !size)
        return status;
    char *value = buffer_extend(out, size);
    if (!value)
        return CL_OUT_OF_HOST_MEMORY;
    memset(value, 0, size);
    status = question->ask(question, size, value, NULL);
    if (status != CL_SUCCESS)
        buffer_truncate(out, start);
    return status;
}

static cl_int record(struct buffer *out, struct question *question, cl_uint name)
{
    question->name = name;
    struct answer_head head = {.name = name, .index = question->index};
    size_t opened = fields_open(out, ANSWERS_ANSWER);
    buffer_add(out, &head, sizeof head);
    head.status = append_value(question, out);
    /* A shortage says nothing about the program. */
    out->failed |= head.status == CL_OUT_OF_HOST_MEMORY || head.status == CL_OUT_OF_RESOURCES;
    if (!out->failed)
        memcpy(out->data + opened, &head, sizeof head);
    fields_close(out, opened);
    return head.status;
}

/* The names of each group of queries are consecutive numbers. Stops if the first is refused, as all would be.
 */
static cl_int record_range(struct buffer *out, struct question question, cl_uint first, cl_uint last)
{
    cl_int status = record(out, &question, first);
    for (cl_uint name = first + 1; name <= last && status == CL_SUCCESS; name++)
        record(out, &question, name);
    return status;
}

bool answers_ask_kernel_name(const cl_icd_dispatch *next, cl_kernel kernel, struct buffer *name)
{
    struct question question = {next, ask_kernel, .kernel = kernel, .name = CL_KERNEL_FUNCTION_NAME};
    return append_value(&question, name) == CL_SUCCESS && name->size;
}

static void record_kernel(struct buffer *out, cl_kernel kernel, const struct targets *targets)
{
    const cl_icd_dispatch *next = targets->next;
    struct buffer name = {0};
    cl_uint count = 0;
    out->failed |=
        !answers_ask_kernel_name(next, kernel, &name) ||
        next->clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL) != CL_SUCCESS;
    size_t opened = fields_open(out, ANSWERS_KERNEL);
    fields_add_text(out, ANSWERS_KERNEL_NAME, name.data);
    fields_add_number(out, ANSWERS_ARGUMENT_COUNT, count);
    record(out, &(struct question){next, ask_kernel, .kernel = kernel}, CL_KERNEL_ATTRIBUTES);
    for (cl_uint kind = 0; kind < targets->kind_count; kind++) {
        struct question question = {next, ask_work_group, .kernel = kernel, .index = kind,
                                    .device = targets->devices[targets_first_of(targets, kind)]};
        record_range(out, question, CL_KERNEL_WORK_GROUP_SIZE, CL_KERNEL_PRIVATE_MEM_SIZE);
    }
    bool has_argument_info = next->clGetKernelArgInfo && !targets_describe(targets, 0)->before_1_2;
    /* One index too many, since Intel has an error of its own for that. */
    for (cl_uint i = 0; i <= count && has_argument_info; i++) {
        struct question question = {next, ask_argument, .kernel = kernel, .index = i};
        if (record_range(out, question, CL_KERNEL_ARG_ADDRESS_QUALIFIER, CL_KERNEL_ARG_NAME) != CL_SUCCESS)
            break;
    }
    fields_close(out, opened);
    buffer_free(&name);
}

static bool record_kernels(struct buffer *out, cl_program program, const struct targets *targets)
{
    const cl_icd_dispatch *next = targets->next;
    cl_uint count = 0;
    if (next->clCreateKernelsInProgram(program, 0, NULL, &count) != CL_SUCCESS)
        return false;
    cl_kernel *kernels = calloc(count + 1, sizeof *kernels);
    bool created =
        kernels && (!count || next->clCreateKernelsInProgram(program, count, kernels, NULL) == CL_SUCCESS);
    for (cl_uint i = 0; created && i < count; i++) {
        record_kernel(out, kernels[i], targets);
        next->clReleaseKernel(kernels[i]);
    }
    free(kernels);
    return created;
}

bool answers_record(struct buffer *out, cl_program program, const struct recipe *recipe,
                    const struct targets *targets)
{
    struct question question = {targets->next, ask_program, .program = program};
    record(out, &question, CL_PROGRAM_NUM_KERNELS);
    record(out, &question, CL_PROGRAM_KERNEL_NAMES);
    /* After a cached link the application holds the stand-in itself, with no source program beside it. */
    if (recipe->step == STEP_LINK) {
        record(out, &question, CL_PROGRAM_SOURCE);
        record(out, &question, CL_PROGRAM_IL);
    }
    question.ask = ask_build;
    for (cl_uint kind = 0; kind < targets->kind_count + (targets->other != NULL); kind++) {
        bool other = kind == targets->kind_count;
        question.index = other ? ANSWERS_OTHER_DEVICE : kind;
        question.device = other ? targets->other : targets->devices[targets_first_of(targets, kind)];
        record_range(out, question, CL_PROGRAM_BUILD_STATUS, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE);
    }
    bool wants_kernels = recipe_makes_executable(recipe) && !targets->quirks->keeps_kernel_answers;
    return (!wants_kernels || record_kernels(out, program, targets)) && !out->failed;
}

bool answers_find(struct span answers, cl_uint name, cl_uint index, struct answer *answer)
{
    FIELDS_EACH (field, answers) {
        struct answer_head head;
        if (field.tag != ANSWERS_ANSWER || field.value.size < sizeof head)
            continue;
        memcpy(&head, field.value.data, sizeof head);
        if (head.name == name && head.index == index) {
            *answer = (struct answer){
                head.status, span_of(field.value.data + sizeof head, field.value.size - sizeof head)};
            return true;
        }
    }
    return false;
}

struct span answers_of_kernel(struct span answers, const char *name)
{
    struct span wanted = span_of_text(name);
    FIELDS_EACH (field, answers) {
        if (field.tag == ANSWERS_KERNEL && span_equal(fields_find(field.value, ANSWERS_KERNEL_NAME), wanted))
            return field.value;
    }
    return span_of(NULL, 0);
}

cl_int answers_give(struct answer answer, size_t size, void *value, size_t *size_out)
{
    if (answer.status != CL_SUCCESS)
        return answer.status;
    if (value && size < answer.value.size)
        return CL_INVALID_VALUE;
    if (value && answer.value.size)
        memcpy(value, answer.value.data, answer.value.size);
    if (size_out)
        *size_out = answer.value.size;
    return CL_SUCCESS;
}

static struct span without_terminator(struct span text)
{
    return span_of(text.data, text.size ? strnlen(text.data, text.size) : 0);
}

/* Some drivers list kernels in another order in each process. */
static uint64_t digest_in_any_order(struct span names)
{
    uint64_t sum = 0;
    for (struct span name; span_split(&names, ";", &name);)
        sum += digest_short(name.data, name.size);
    return sum;
}

static const char *find_name(struct span names, struct span wanted)
{
    for (struct span name; span_split(&names, ";", &name);) {
        if (span_equal(name, wanted))
            return name.data;
    }
    return NULL;
}

const char *answers_find_name(struct span answers, const char *name)
{
    struct answer names = {0};
    answers_find(answers, CL_PROGRAM_KERNEL_NAMES, 0, &names);
    return find_name(without_terminator(names.value), span_of_text(name));
}

struct span answers_any_kernel_name(struct span answers)
{
    struct span name = fields_find(fields_find(answers, ANSWERS_KERNEL), ANSWERS_KERNEL_NAME);
    struct answer names;
    if (!name.data && answers_find(answers, CL_PROGRAM_KERNEL_NAMES, 0, &names)) {
        struct span rest = without_terminator(names.value);
        span_split(&rest, ";", &name);
    }
    return name;
}

static enum answers_match compare_names(struct span recorded, struct span listed)
{
    if (digest_in_any_order(recorded) == digest_in_any_order(listed))
        return ANSWERS_SAME_KERNELS;
    for (struct span name; span_split(&recorded, ";", &name);) {
        if (!find_name(listed, name))
            return ANSWERS_OTHER_KERNELS;
    }
    return ANSWERS_MORE_KERNELS;
}

enum answers_match answers_match_kernels(struct span answers, const cl_icd_dispatch *next, cl_program program)
{
    struct answer recorded;
    if (!answers_find(answers, CL_PROGRAM_KERNEL_NAMES, 0, &recorded))
        return ANSWERS_OTHER_KERNELS;
    /* OpenCL 1.1 has no such query; its kernels are checked as they are created. */
    if (recorded.status != CL_SUCCESS)
        return ANSWERS_SAME_KERNELS;
    struct buffer names = {0};
    struct question question = {next, ask_program, .program = program, .name = CL_PROGRAM_KERNEL_NAMES};
    enum answers_match match =
        append_value(&question, &names) == CL_SUCCESS
            ? compare_names(without_terminator(recorded.value), without_terminator(buffer_span(&names)))
            : ANSWERS_OTHER_KERNELS;
    if (match == ANSWERS_OTHER_KERNELS)
        log_note("a binary has other kernels than its source: %s", buffer_span(&names).data);
    buffer_free(&names);
    return match;
}
