/* Asks what applications ask about programs and kernels, and writes the answers to the transcript. */
#pragma once

#include "tools/selftest/probe.h"

/* The status, options and kind of the last build. */
void queries_build(cl_program program);
/* Whether the build log holds a word. The rest of a log differs from run to run. */
void queries_log(cl_program program, const char *word);
/* Ask these two before any launch, which holds references for as long as the driver likes. */
void queries_program(cl_program program);
void queries_kernel(cl_kernel kernel, cl_program program);
void queries_kernel_name(cl_kernel kernel);
void queries_local_memory(cl_kernel kernel);
