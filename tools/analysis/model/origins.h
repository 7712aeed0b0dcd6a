/* The shim sorts a process's calls into numbered origins, and takes stacks for a sample of each origin's
 * calls. So the count of an origin is exact, and its stacks say how that divides among sites.
 *
 * Calls other than launches differ in size and time. While each of them gets a stack, each is therefore kept
 * apart, as a *single* with a site of its own. */
#pragma once

#include "tools/analysis/model/sites.h"
#include "tools/analysis/read/event.h"

struct origin_part {
    const struct site *site;
    double weight;
};

struct origin {
    /* For a single, the shim's origin. Otherwise itself. */
    struct origin *whole;
    /* A single's, once its stack has come; otherwise that of the latest single. It may be NULL. */
    const struct site *site;
    /* The single whose stack is due, and its thread. */
    struct origin *awaited;
    int32_t awaited_tid;
    /* These leave out the singles that have a site. */
    uint64_t calls;
    uint64_t stacks;
    double weight;
    /* Whether the return address alone gives the site. */
    bool is_caller;
    GArray *parts;
};

/* One process's origins. Zero-initialised, it is empty. */
struct process_origins {
    GHashTable *by_number;
};

struct origins *origins_new(void);
void origins_free(struct origins *origins);
/* Counts a call, or takes in a stack. Returns the event's origin, which lasts until origins_free, or NULL. */
struct origin *origins_play(struct origins *origins, struct process_origins *process,
                            const struct event *event);
void origins_end_process(struct process_origins *process);
uint64_t origins_count_changed_files(const struct origins *origins);
uint64_t origins_count_calls_without(const struct origins *origins);
