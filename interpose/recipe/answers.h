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

/* Appends the answers of a program that was just built, and of its kernels. */
bool answers_record(struct buffer *out, cl_program program, const struct recipe *recipe,
                    const struct targets *targets);

/* Works on a program's answers and on a kernel's. */
bool answers_find(struct span answers, cl_uint name, cl_uint index, struct answer *answer);
/* The answers of one kernel; absent if none were recorded. */
struct span answers_of_kernel(struct span answers, const char *name);
/* Where a kernel stands in the recorded list of names; NULL if it is not there. */
const char *answers_find_name(struct span answers, const char *name);
/* Absent for a program without kernels. */
struct span answers_any_kernel_name(struct span answers);
/* Gives an answer as a clGet*Info function does. */
cl_int answers_give(struct answer answer, size_t size, void *value, size_t *size_out);

enum answers_match {
    ANSWERS_SAME_KERNELS,
    ANSWERS_MORE_KERNELS,
    ANSWERS_OTHER_KERNELS,
};

/* How the kernels of a program loaded from a binary compare with the recorded ones. */
enum answers_match answers_match_kernels(struct span answers, const cl_icd_dispatch *next,
                                         cl_program program);
/* Appends a kernel's name. */
bool answers_ask_kernel_name(const cl_icd_dispatch *next, cl_kernel kernel, struct buffer *name);
