#include "recipe/answers.h"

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
    size_t size = 0;
    cl_int status = question->ask(question, 0, NULL, &size);
    if (status != CL_SUCCESS || !size)
        return status;
    /* Not straight into the buffer: Mesa refuses a place that is not aligned. */
    char *value = calloc(1, size);
    status = value ? question->ask(question, size, value, NULL) : CL_OUT_OF_HOST_MEMORY;
    if (status == CL_SUCCESS)
        buffer_add(out, value, size);
    free(value);
    return out->failed ? CL_OUT_OF_HOST_MEMORY : status;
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

/* The names of each group of queries are consecutive numbers. If the first is refused, all would be. */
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

static void record_kernel(struct buffer *out, struct buffer *names, cl_kernel kernel,
                          const struct targets *targets)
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
    buffer_add(names, ";", names->size > 0);
    buffer_add_span(names, span_of_text(name.data));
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

static void add_answer(struct buffer *out, cl_uint name, const void *value, size_t size)
{
    size_t opened = fields_open(out, ANSWERS_ANSWER);
    buffer_add(out, &(struct answer_head){.name = name}, sizeof(struct answer_head));
    buffer_add(out, value, size);
    fields_close(out, opened);
}

/* The list of names is put together from the kernels, since asking for it crashes some drivers. */
static void record_kernels(struct buffer *out, struct span kernels, const struct targets *targets)
{
    struct buffer recorded = {0}, names = {0};
    size_t count = kernels.size / sizeof(cl_kernel);
    for (size_t i = 0; i < count; i++)
        record_kernel(&recorded, &names, ((const cl_kernel *)kernels.data)[i], targets);
    if (count && !targets_describe(targets, 0)->before_1_2) {
        add_answer(out, CL_PROGRAM_NUM_KERNELS, &count, sizeof count);
        add_answer(out, CL_PROGRAM_KERNEL_NAMES, buffer_span(&names).data, names.size + 1);
    }
    buffer_add_span(out, buffer_span(&recorded));
    out->failed |= recorded.failed || names.failed;
    buffer_free(&recorded);
    buffer_free(&names);
}

bool answers_record(struct buffer *out, cl_program program, struct span kernels, const struct recipe *recipe,
                    const struct targets *targets)
{
    struct question question = {targets->next, ask_program, .program = program};
    /* An object is not asked about kernels at all: that crashes AMD's driver. */
    if (recipe_makes_executable(recipe) && targets->quirks->keeps_kernel_answers)
        record_range(out, question, CL_PROGRAM_NUM_KERNELS, CL_PROGRAM_KERNEL_NAMES);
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
    record_kernels(out, kernels, targets);
    return !out->failed;
}

static bool read_answer(struct field field, struct answer_head *head)
{
    if (field.tag != ANSWERS_ANSWER || field.value.size < sizeof *head)
        return false;
    memcpy(head, field.value.data, sizeof *head);
    return true;
}

bool answers_find(struct span answers, cl_uint name, cl_uint index, struct answer *answer)
{
    FIELDS_EACH (field, answers) {
        struct answer_head head;
        if (read_answer(field, &head) && head.name == name && head.index == index) {
            *answer = (struct answer){
                head.status, span_of(field.value.data + sizeof head, field.value.size - sizeof head)};
            return true;
        }
    }
    return false;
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

/* Fills `kernels` unless it is NULL, and returns their number. */
static size_t list_kernels(struct span bytes, struct answers_kernel *kernels)
{
    size_t count = 0;
    FIELDS_EACH (field, bytes) {
        if (field.tag == ANSWERS_KERNEL && kernels)
            kernels[count] =
                (struct answers_kernel){fields_find(field.value, ANSWERS_KERNEL_NAME), field.value};
        count += field.tag == ANSWERS_KERNEL;
    }
    struct answer names;
    if (count || !answers_find(bytes, CL_PROGRAM_KERNEL_NAMES, 0, &names))
        return count;
    for (struct span name, rest = span_of(names.value.data, strnlen(names.value.data, names.value.size));
         span_split(&rest, ";", &name); count++) {
        if (kernels)
            kernels[count] = (struct answers_kernel){.name = name};
    }
    return count;
}

size_t answers_count_kernels(struct span bytes)
{
    return list_kernels(bytes, NULL);
}

static int by_name(const void *left, const void *right)
{
    struct span a = ((const struct answers_kernel *)left)->name,
                b = ((const struct answers_kernel *)right)->name;
    return a.size == b.size && a.size ? memcmp(a.data, b.data, a.size)
                                      : (a.size > b.size) - (a.size < b.size);
}

bool answers_open(struct answers *answers, struct span bytes)
{
    size_t count = list_kernels(bytes, NULL);
    *answers = (struct answers){span_of(bytes.data, 0), calloc(count + 1, sizeof *answers->kernels), count};
    if (!answers->kernels)
        return false;
    list_kernels(bytes, answers->kernels);
    qsort(answers->kernels, count, sizeof *answers->kernels, by_name);
    for (struct field field = {.rest = bytes}; fields_next(&field) && field.tag != ANSWERS_KERNEL;)
        answers->of_program.size = bytes.size - field.rest.size;
    return true;
}

void answers_close(struct answers *answers)
{
    free(answers->kernels);
}

const struct answers_kernel *answers_find_kernel(const struct answers *answers, const char *name)
{
    return bsearch(&(struct answers_kernel){.name = span_of_text(name)}, answers->kernels,
                   answers->kernel_count, sizeof *answers->kernels, by_name);
}

struct span *answers_by_argument(struct span of_kernel, cl_uint count)
{
    struct span *each = calloc((size_t)count + 1, sizeof *each);
    const char *start = of_kernel.data;
    for (struct field field = {.rest = of_kernel}; each && fields_next(&field); start = field.rest.data) {
        struct answer_head head;
        if (!read_answer(field, &head) || head.name < CL_KERNEL_ARG_ADDRESS_QUALIFIER ||
            head.name > CL_KERNEL_ARG_NAME || head.index > count)
            continue;
        const char *first = each[head.index].data ? each[head.index].data : start;
        each[head.index] = span_of(first, (size_t)(field.rest.data - first));
    }
    return each;
}
