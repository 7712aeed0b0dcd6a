#include "tools/analysis/model/spending.h"

void spending_add(struct spending *all, const struct spending *spending)
{
    all->launches += spending->launches;
    all->duration_ns += spending->duration_ns;
    all->build_ns += spending->build_ns;
    all->create_ns += spending->create_ns;
    all->arguments_ns += spending->arguments_ns;
    all->launch_ns += spending->launch_ns;
    all->transfer_ns += spending->transfer_ns;
    all->wait_ns += spending->wait_ns;
    all->memory_ns += spending->memory_ns;
    all->shim_ns += spending->shim_ns;
    all->device_span_ns += spending->device_span_ns;
    all->device_busy_ns += spending->device_busy_ns;
}
