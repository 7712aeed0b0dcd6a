/* What the scenarios share. They print no address, time or other value that differs between two runs. */
#pragma once

#include "tests/common/programs/app.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define SHOW(expression) printf("%s = %ld\n", #expression, (long)(expression))
/* The source of a kernel `k` that stores one value. */
#define STORES(value) "kernel void k(global int *out) { out[0] = " value "; }\n"

struct scenario {
    const char *name;
    void (*run)(void);
};

/* Each ends in a row without a name. */
extern const struct scenario build_scenarios[], link_scenarios[], query_scenarios[], input_scenarios[],
    pool_scenarios[], lifetime_scenarios[], extension_scenarios[], checksum_scenarios[], hazard_scenarios[];

extern struct app app;
/* What follows the scenario's name on the command line; ends in NULL. */
extern char **scenario_arguments;

/* steps.c */

/* Whether the argument `harsh` asks for the wrong calls that crash some drivers. */
bool step_harsh(void);

cl_program step_source(cl_context context, const char *source);
/* A buffer of 64 zeros. */
cl_mem step_output(cl_context context);
cl_int step_set_buffer(cl_kernel kernel, cl_uint index, cl_mem buffer);
cl_int step_set_int(cl_kernel kernel, cl_uint index, cl_int value);
/* Enqueues one work-item. */
cl_int step_launch(cl_command_queue queue, cl_kernel kernel);
cl_int step_read(cl_command_queue queue, cl_mem buffer, size_t index);
/* Gives argument 0 a new output and launches. Returns what was stored, or the launch's error. */
cl_int step_run_kernel(cl_command_queue queue, cl_kernel kernel);
/* The same for a new kernel `k`, whose creation may fail too. */
cl_int step_run_on(cl_command_queue queue, cl_program program);
cl_int step_run(cl_program program);
void step_write_file(const char *path, const void *data, size_t size);
/* The contents and a NUL, to be freed. */
char *step_read_file(const char *path, size_t *size);
/* Whether a callback set the flag within five seconds. */
bool step_await(const _Atomic int *flag);

/* observe.c */

/* Answers that hold this handle show the name in its place. */
void observe_name(const void *handle, const char *name);
/* What a program says about its last build for a device. */
void observe_build(const char *when, cl_program program, cl_device_id device);
/* Every query, each with no buffer and with one that fits, is too short and is too long. */
void observe_program(const char *when, cl_program program, cl_device_id device);
void observe_kernel(const char *when, cl_kernel kernel, cl_device_id device);
/* The reference counts of a program and its context. Launches hold references for a while, so only before. */
void observe_references(const char *when, cl_program program);
