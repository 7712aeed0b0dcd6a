/* The one routine that builds an entry from a recipe, outside the application: for jobs, `clshim wait`,
 * `clshim warm` and compiling ahead. Call cache_redirect_begin before the driver is opened. */
#pragma once

#include "jobs/worker.h"
#include "recipe/key.h"

struct order {
    struct recipe recipe;
    struct span application;
    /* For a job, its body: the entry must get that key, and keeps the answers that the application got. */
    struct span job;
    /* How much of the slow work is wanted. See state_next. */
    enum wait_scope scope;
    /* If set, the sealed entry goes here, and nothing is stored. */
    struct buffer *guess;
    /* If set, the entry says that its build took at most this long. */
    uint64_t most_build_ns;
};

enum built_outcome {
    BUILT_NEW,
    BUILT_PRESENT, /* the cache had all that was wanted */
    BUILT_FAILED,
};

struct built {
    enum built_outcome outcome;
    struct digest key; /* if the recipe has one */
    enum reason reason;
    char detail[64];
};

/* Works out the recipe's key as things are now, and makes what its entry lacks. It neither takes the key's
 * claim nor uploads. */
struct built builder_run(const struct order *order, const struct targets *targets);
/* The least scope with which the entry is a hit. */
enum wait_scope builder_least_scope(const struct recipe *recipe, const struct targets *targets);
/* Adds machine code to the entry that the key has, if that needs any. True if it changed the entry. */
bool builder_add_machine_code(struct digest key, const struct targets *targets);
