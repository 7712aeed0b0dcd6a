/* What a program built from source answers to queries, recorded because drivers forget it across a binary. */
#pragma once

#include "recipe/recipe.h"
#include "recipe/targets.h"

/* The index of the answers for a device that the program was not built for. */
#define ANSWERS_OTHER_DEVICE UINT32_MAX

/* The index is a kind of device, or an argument's, or 0. Query names are unique across all of OpenCL. */
struct answer {
    cl_int status;
    struct span value;
};

/* Appends the answers of a program that was just built, and of its kernels, an array of cl_kernel. */
bool answers_record(struct buffer *out, cl_program program, struct span kernels, const struct recipe *recipe,
                    const struct targets *targets);

/* Appends a kernel's name, which it asks of the driver. */
bool answers_ask_kernel_name(const cl_icd_dispatch *next, cl_kernel kernel, struct buffer *name);

/* Searches the answers of a program, of a kernel or of an argument. */
bool answers_find(struct span answers, cl_uint name, cl_uint index, struct answer *answer);
/* Gives an answer as a clGet*Info function does. */
cl_int answers_give(struct answer answer, size_t size, void *value, size_t *size_out);
size_t answers_count_kernels(struct span bytes);

struct answers_kernel {
    struct span name;    /* names lie in memory in the order in which the source's program lists them */
    struct span answers; /* absent on a driver that keeps its kernels' answers */
};

/* An index, so that no query takes longer in a program with more kernels. It borrows the recorded bytes. */
struct answers {
    struct span of_program;
    struct answers_kernel *kernels;
    size_t kernel_count;
};

/* False without memory. Close it in either case. */
bool answers_open(struct answers *answers, struct span bytes);
void answers_close(struct answers *answers);
/* NULL if the source has no such kernel. */
const struct answers_kernel *answers_find_kernel(const struct answers *answers, const char *name);
/* A kernel's answers for each of its arguments, and for the index after the last. Free the array. NULL
 * without memory. */
struct span *answers_by_argument(struct span of_kernel, cl_uint count);
