#include "kernel/pool.h"

#define LANES 64

static struct lane lanes[LANES];
static atomic_uint threads_seen;
THREAD_LOCAL struct lane *pool_thread_lane;

struct lane *pool_choose_lane(void)
{
    return pool_thread_lane = &lanes[atomic_fetch_add(&threads_seen, 1) % LANES];
}

static struct lane *lanes_end(void)
{
    unsigned seen = atomic_load(&threads_seen);
    return lanes + (seen < LANES ? seen : LANES);
}

struct kernel *pool_take_from_others(cl_program program, const char *name)
{
    size_t bucket = record_bucket(program, name);
    struct kernel *kernel = NULL;
    for (struct lane *lane = lanes; !kernel && lane < lanes_end(); lane++) {
        if (lane != pool_thread_lane)
            kernel = lane_take(lane, bucket, program, name);
    }
    return kernel;
}

static void drain_lane(struct lane *lane, const struct program *program, struct kernel **drained)
{
    lock_take(&lane->lock);
    for (size_t i = 0; i < COUNT_OF(lane->buckets) && lane->parked; i++) {
        for (struct kernel **link = &lane->buckets[i]; *link;) {
            struct kernel *kernel = *link;
            if (kernel->program != program) {
                link = &kernel->next_parked;
                continue;
            }
            *link = kernel->next_parked;
            lane->parked--;
            kernel->next_parked = *drained;
            *drained = kernel;
        }
    }
    lock_drop(&lane->lock);
}

struct kernel *pool_drain(const struct program *program)
{
    struct kernel *drained = NULL;
    for (struct lane *lane = lanes; lane < lanes_end() && program_has_kernels(program); lane++)
        drain_lane(lane, program, &drained);
    return drained;
}

uint64_t pool_count_recycled(void)
{
    uint64_t total = 0;
    for (struct lane *lane = lanes; lane < lanes_end(); lane++) {
        uint64_t reported = atomic_load(&lane->reported), recycled = atomic_load(&lane->recycled);
        if (atomic_compare_exchange_strong(&lane->reported, &reported, recycled))
            total += recycled - reported;
    }
    return total;
}
