#include "recipe/binaries.h"

#include "recipe/answers.h"

#include <stdlib.h>
#include <string.h>

/* For a subset, most drivers list all of the program's devices, and PoCL only those that it built for. */
static int place_in_list(cl_program program, const struct targets *targets, size_t listed, cl_uint index)
{
    cl_device_id all[TARGETS_MAX];
    if (listed == targets->count)
        return listed == 1 || !targets->other ? (int)index : -1;
    if (targets->next->clGetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof all, all, NULL) != CL_SUCCESS)
        return -1;
    for (size_t i = 0; i < listed; i++) {
        if (all[i] == targets->devices[index])
            return (int)i;
    }
    return -1;
}

bool binaries_take(struct buffer *body, cl_program program, const struct targets *targets)
{
    const cl_icd_dispatch *next = targets->next;
    size_t sizes[TARGETS_MAX] = {0}, size = 0;
    unsigned char *binaries[TARGETS_MAX] = {0};
    /* Exact sizes: rusticl aborts on a buffer that is larger than the list. */
    bool done = next->clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, 0, NULL, &size) == CL_SUCCESS &&
                size <= sizeof sizes &&
                next->clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, size, sizes, NULL) == CL_SUCCESS;
    size_t listed = done ? size / sizeof *sizes : 0;
    for (size_t i = 0; i < listed; i++) {
        binaries[i] = calloc(sizes[i] + 1, 1);
        done &= binaries[i] != NULL;
    }
    unsigned char *given[TARGETS_MAX];
    memcpy(given, binaries, sizeof given);
    done = done && next->clGetProgramInfo(program, CL_PROGRAM_BINARIES, listed * sizeof *given, given,
                                          NULL) == CL_SUCCESS;
    for (cl_uint kind = 0; done && kind < targets->kind_count; kind++) {
        int place = place_in_list(program, targets, listed, targets_first_of(targets, kind));
        done = place >= 0 && sizes[place];
        if (done)
            fields_add(body, RECORD_BINARY, span_of(binaries[place], sizes[place]));
    }
    for (size_t i = 0; i < listed; i++)
        free(binaries[i]);
    return done && !body->failed;
}

cl_program binaries_create(struct span fields, uint32_t tag, const struct targets *targets, cl_int *status)
{
    const unsigned char *binaries[TARGETS_MAX];
    size_t sizes[TARGETS_MAX];
    struct buffer changed[TARGETS_MAX] = {{0}};
    *status = CL_SUCCESS;
    for (cl_uint i = 0; i < targets->count; i++) {
        struct span binary = tag ? fields_find_nth(fields, tag, targets->kinds[i]) : fields;
        if (!binary.size || (targets->backend->adapt_binary &&
                             !targets->backend->adapt_binary(binary, targets->quirks, &changed[i])))
            *status = CL_INVALID_BINARY;
        binaries[i] = (const unsigned char *)(changed[i].data ?: binary.data);
        sizes[i] = binary.size;
    }
    cl_program program = NULL;
    if (*status == CL_SUCCESS)
        program = targets->next->clCreateProgramWithBinary(targets->context, targets->count, targets->devices,
                                                           sizes, binaries, NULL, status);
    for (cl_uint i = 0; i < targets->count; i++)
        buffer_free(&changed[i]);
    return program;
}

/* Some drivers cannot be asked. There, as everywhere, each kernel is checked when it is created. */
static bool has_recorded_kernels(struct span body, cl_program program, const struct targets *targets)
{
    cl_uint count = 0;
    if (targets->backend->create_kernels)
        return true;
    targets->next->clCreateKernelsInProgram(program, 0, NULL, &count);
    return count == answers_count_kernels(fields_find(body, RECORD_ANSWERS));
}

cl_program binaries_load(struct span body, uint32_t tag, const struct recipe *recipe,
                         const struct targets *targets, cl_int *status)
{
    const cl_icd_dispatch *next = targets->next;
    cl_program program = binaries_create(body, tag, targets, status);
    if (program && *status == CL_SUCCESS && recipe_makes_executable(recipe)) {
        char *options = span_copy(recipe->options);
        *status = options || !recipe->options.data
                      ? next->clBuildProgram(program, 0, NULL, options, NULL, NULL)
                      : CL_OUT_OF_HOST_MEMORY;
        free(options);
        if (*status == CL_SUCCESS && !has_recorded_kernels(body, program, targets))
            *status = CL_INVALID_BINARY;
    }
    if (program && *status != CL_SUCCESS)
        next->clReleaseProgram(program);
    return *status == CL_SUCCESS ? program : NULL;
}

static cl_int prove_kernel(const cl_icd_dispatch *next, cl_program program, struct span answers)
{
    char *name = span_copy(fields_find(answers, ANSWERS_KERNEL_NAME));
    cl_int status = CL_OUT_OF_HOST_MEMORY;
    cl_kernel kernel = name ? next->clCreateKernel(program, name, &status) : NULL;
    cl_uint count = 0;
    if (kernel) {
        status = next->clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
        next->clReleaseKernel(kernel);
    }
    free(name);
    return status == CL_SUCCESS && count != fields_number(answers, ANSWERS_ARGUMENT_COUNT) ? CL_INVALID_BINARY
                                                                                           : status;
}

cl_int binaries_prove(struct span body, uint32_t tag, const struct recipe *recipe,
                      const struct targets *targets)
{
    cl_int status;
    cl_program program = binaries_load(body, tag, recipe, targets, &status);
    if (!program)
        return status;
    FIELDS_EACH (field, fields_find(body, RECORD_ANSWERS)) {
        if (field.tag == ANSWERS_KERNEL && status == CL_SUCCESS)
            status = prove_kernel(targets->next, program, field.value);
    }
    targets->next->clReleaseProgram(program);
    return status;
}

bool binaries_were_refused(cl_int status)
{
    return status != CL_SUCCESS && status != CL_OUT_OF_HOST_MEMORY && status != CL_OUT_OF_RESOURCES;
}
