#include "recipe/kernels.h"

#include "recipe/binaries.h"

#include <stdlib.h>
#include <string.h>

static bool create_all(struct buffer *kernels, const cl_icd_dispatch *next, cl_program program)
{
    cl_uint count = 0;
    size_t listed = 1;
    /* To Mesa 25 a program without kernels is no executable. */
    if (next->clCreateKernelsInProgram(program, 0, NULL, &count) != CL_SUCCESS)
        return next->clGetProgramInfo(program, CL_PROGRAM_NUM_KERNELS, sizeof listed, &listed, NULL) ==
                   CL_SUCCESS &&
               !listed;
    cl_kernel *room = (cl_kernel *)buffer_extend(kernels, count * sizeof *room);
    if (room && (!count || next->clCreateKernelsInProgram(program, count, room, NULL) == CL_SUCCESS))
        return true;
    buffer_truncate(kernels, 0);
    return false;
}

/* Takes the name of the next kernel that the PTX defines off its front. A line such as ".visible .entry
 * NAME(" begins a definition, or a mere declaration if a semicolon follows the parameters. */
static bool next_ptx_kernel(struct span *rest, struct span *name)
{
    for (struct span line; span_split(rest, "\n", &line);) {
        struct span word = {0};
        while (span_split(&line, " \t", &word) && *word.data == '.' && !span_is(word, ".entry"))
            continue;
        if (!span_is(word, ".entry") || !span_split(&line, " \t(", name))
            continue;
        const char *end = rest->data + rest->size, *after = memchr(line.data, ')', (size_t)(end - line.data));
        if (after && !span_starts_with(span_trim(span_of(after + 1, (size_t)(end - after - 1))), ";"))
            return true;
    }
    return false;
}

static bool create_from_ptx(struct buffer *kernels, const cl_icd_dispatch *next, cl_program program,
                            struct span ptx)
{
    for (struct span name; next_ptx_kernel(&ptx, &name);) {
        char *text = span_copy(name);
        cl_kernel kernel = text ? next->clCreateKernel(program, text, NULL) : NULL;
        free(text);
        buffer_add(kernels, &kernel, kernel ? sizeof kernel : 0);
        if (kernel && kernels->failed)
            next->clReleaseKernel(kernel);
        if (!kernel || kernels->failed)
            return false;
    }
    return true;
}

/* On NVIDIA every call that lists or counts kernels corrupts the heap if a name has about 250 characters. Its
 * binary names them too. */
bool kernels_create(struct buffer *kernels, cl_program program, const struct targets *targets)
{
    if (!targets->quirks->binary_is_ptx)
        return create_all(kernels, targets->next, program);
    struct buffer binaries = {0};
    bool taken = binaries_take(&binaries, program, targets);
    struct span ptx = fields_find(buffer_span(&binaries), RECORD_BINARY);
    bool created =
        taken && span_contains(ptx, ".version") && create_from_ptx(kernels, targets->next, program, ptx);
    buffer_free(&binaries);
    return created;
}

void kernels_release(struct buffer *kernels, const cl_icd_dispatch *next)
{
    for (size_t i = 0; i < kernels->size / sizeof(cl_kernel); i++)
        next->clReleaseKernel(((cl_kernel *)kernels->data)[i]);
    buffer_free(kernels);
}
