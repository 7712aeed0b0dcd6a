#include "tools/analysis/model/batch.h"

void batch_add_launch(struct batch *batch, struct operation *kernel, uint64_t host_ns, bool first)
{
    batch->kernel = batch->launches == 0 || batch->kernel == kernel ? kernel : NULL;
    batch->launches++;
    batch->launch_ns += host_ns;
    batch->has_first_launch |= first;
}

void batch_end(struct batch *batch, uint64_t wait_ns)
{
    struct operation *kernel = batch->kernel;
    /* Of a mixed batch, nothing says which command the wait was for. */
    if (kernel && !batch->has_large_transfer) {
        struct sum *batches = batch->has_first_launch ? &kernel->first.batches : &kernel->batches;
        batches->count += batch->launches;
        batches->ns += (double)(batch->launch_ns + wait_ns);
        if (batch->launches == 1 && !batch->has_first_launch)
            histogram_add(&kernel->round_trip, batch->launch_ns + wait_ns);
    }
    *batch = (struct batch){0};
}
