/* Creates one of each kernel of a program that was just built, to record their answers. */
#pragma once

#include "recipe/targets.h"

/* Fills an empty buffer with cl_kernel handles, in the driver's order. Release them whatever it returns. */
bool kernels_create(struct buffer *kernels, cl_program program, const struct targets *targets);
void kernels_release(struct buffer *kernels, const cl_icd_dispatch *next);
