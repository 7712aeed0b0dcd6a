#include "tools/analysis/model/backlog.h"

void backlog_add_launch(struct backlog *backlog, struct operation *kernel, uint64_t host_ns, bool first)
{
    backlog->kernel = backlog->launches == 0 || backlog->kernel == kernel ? kernel : NULL;
    backlog->launches++;
    backlog->launch_ns += host_ns;
    backlog->has_first_launch |= first;
}

void backlog_end(struct backlog *backlog, uint64_t wait_ns)
{
    struct operation *kernel = backlog->kernel;
    /* Of a mixed backlog, nothing says which command the wait was for. */
    if (kernel && !backlog->has_large_transfer && backlog->held == HELD_BY_NOTHING) {
        struct sum *backlogs = backlog->has_first_launch ? &kernel->first.backlogs : &kernel->backlogs;
        backlogs->count += backlog->launches;
        backlogs->ns += (double)(backlog->launch_ns + wait_ns);
        if (backlog->launches == 1 && !backlog->has_first_launch)
            histogram_add(&kernel->round_trip, backlog->launch_ns + wait_ns);
    }
    *backlog = (struct backlog){0};
}
