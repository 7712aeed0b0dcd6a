/* Finds the application's own frame in a stack. docs/reports.md says how it is chosen. */
#pragma once

#include "tools/analysis/model/symbols.h"
#include "trace/events.h"

/* Equal sites are one object. A site with a line has no object and offset: a compiler may copy a line. */
struct site {
    struct symbol symbol;
    const char *object;
    uint64_t offset;
};

struct sites *sites_new(void);
void sites_free(struct sites *sites);
/* `is_caller` says whether the site is in the stack's first frame, and so is that of every call of its
 * origin. */
const struct site *sites_find(struct sites *sites, const struct trace_stack *stack, bool *is_caller);
/* How many files were wanted for names, and were not the ones that ran. */
uint64_t sites_count_changed_files(const struct sites *sites);
