/* The commands that a queue was given since it was last waited for. They show how an application
 * synchronises and, where there are no device times, what its kernels cost. Zero-initialised, it is empty. */
#pragma once

#include "tools/analysis/model/operation.h"
#include "tools/analysis/read/event.h"

struct backlog {
    uint64_t commands;
    uint64_t launches;
    /* The time in their calls. */
    uint64_t launch_ns;
    /* NULL if the launches are of several kernels. */
    struct operation *kernel;
    bool has_first_launch;
    bool has_large_transfer;
    /* The most that any of them waits for. */
    enum held held;
};

void backlog_add_launch(struct backlog *backlog, struct operation *kernel, uint64_t host_ns, bool first);
/* Credits the backlog to its kernel, and starts the next. */
void backlog_end(struct backlog *backlog, uint64_t wait_ns);
