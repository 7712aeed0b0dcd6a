/* The programs that were built, with their kernels, and what sets apart those of one source. */
#pragma once

#include "tools/analysis/model/operation.h"
#include "tools/analysis/read/event.h"

GHashTable *programs_new(void);
void programs_add_build(GHashTable *programs, const struct trace_build *build);
/* `name` must last as long as the table. */
void programs_add_kernel(GHashTable *programs, uint64_t program, const char *name);
/* The report's `builds.sources`: the most time first. */
json_t *programs_describe(GHashTable *programs);
/* A text to free about one of those, such as "the source of `k` is built 9 times, with -DN=1; -DN=2; …". */
char *programs_sentence(const json_t *source);
