/* Tells the launches of one kernel name apart by program and size. Each variant is a row of its own, with
 * only the figures of launches. */
#pragma once

#include "tools/analysis/model/operation.h"
#include "tools/analysis/read/event.h"

#define VARIANTS_SLOWEST 10
/* OpenCL's bits for types of device. */
#define VARIANTS_CPU 2
#define VARIANTS_GPU 4

struct variants {
    GHashTable *all;
    /* Of struct trace_kernel, by program and name. */
    GHashTable *limits;
    uint64_t device_types;
};

struct variants variants_new(void);
void variants_free(struct variants *variants);
/* Adds it if it is new. Past a limit, a kernel's further variants share one without a program or size. */
struct operation *variants_find(struct variants *variants, struct operation *kernel,
                                const struct trace_launch *launch);
void variants_add_run(struct operation *variant, struct slow_run run);
void variants_set_limits(struct variants *variants, const struct trace_kernel *limits);
/* NULL if the trace has none. */
const struct trace_kernel *variants_limits(const struct variants *variants, const struct operation *variant);
/* Gives the kernel its variants' sites, and sorts them: the most device time first. */
void variants_conclude(struct operation *kernel);

/* The product of a variant's global or local sizes; 0 if it has none. */
double variants_items(const struct operation *variant, const uint64_t sizes[3]);
/* A text to free, such as "`k` (program 3f2a, 4096 items in groups of 128)". */
char *variants_name(const struct operation *variant);
/* An object with its `program`, `global` and `local`; and the same with its `limits`. */
json_t *variants_describe_identity(const struct operation *variant);
json_t *variants_describe_shape(const struct variants *variants, const struct operation *variant);
/* The report's `slowest`. Its times count from `zero`. */
json_t *variants_slowest(const struct operations *kernels, int64_t zero);
