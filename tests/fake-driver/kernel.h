/* Kernel objects, for the two files that make them and run them. */
#pragma once

#include "fake.h"

struct argument {
    bool is_set;
    cl_mem buffer;
    void *shared;   /* an SVM or USM pointer */
    uint64_t value; /* a local size, or a digest of a value */
};

struct _cl_kernel {
    struct object object;
    cl_program program;
    const struct code *code;
    const struct function *function;
    uint64_t exec_info; /* a digest of what was last set */
    struct argument arguments[];
};

/* Replaces an argument, and moves the pin if buffers are pinned. */
void argument_assign(struct argument *argument, struct argument value);
cl_ulong kernel_local_size(cl_kernel kernel);
void launch_install(cl_icd_dispatch *table);
