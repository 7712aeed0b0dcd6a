#include "kernel/pool.h"

#include "base/digest.h"
#include "base/lock.h"

#include <string.h>

#define LANES 64
#define BUCKET_BITS 8

struct lane {
    _Alignas(128) struct lock lock;
    unsigned parked;
    _Atomic uint64_t recycled;
    _Atomic uint64_t reported;
    struct kernel *buckets[1 << BUCKET_BITS];
};

static struct lane lanes[LANES];
static atomic_uint threads_seen;
static THREAD_LOCAL struct lane *thread_lane;

static struct lane *own_lane(void)
{
    if (!thread_lane)
        thread_lane = &lanes[atomic_fetch_add(&threads_seen, 1) % LANES];
    return thread_lane;
}

static struct lane *lanes_end(void)
{
    unsigned seen = atomic_load(&threads_seen);
    return lanes + (seen < LANES ? seen : LANES);
}

static struct kernel **bucket_of(struct lane *lane, cl_program program, uint64_t name_hash)
{
    return &lane->buckets[(((uintptr_t)program ^ name_hash) * UINT64_C(0x9e3779b97f4a7c15)) >>
                          (64 - BUCKET_BITS)];
}

/* Some drivers build a program that has kernels, and those keep the old code. */
static bool fits(const struct kernel *kernel, cl_program program, const char *name)
{
    return kernel->program_handle == program && kernel->generation == program_generation(kernel->program) &&
           strcmp(kernel->family->name, name) == 0;
}

static struct kernel *take_from(struct lane *lane, cl_program program, const char *name, uint64_t hash)
{
    lock_take(&lane->lock);
    struct kernel **link = bucket_of(lane, program, hash);
    while (*link && !fits(*link, program, name))
        link = &(*link)->next_parked;
    struct kernel *kernel = *link;
    if (kernel) {
        *link = kernel->next_parked;
        lane->parked--;
        uint64_t recycled = atomic_load_explicit(&lane->recycled, memory_order_relaxed);
        atomic_store_explicit(&lane->recycled, recycled + 1, memory_order_relaxed);
    }
    lock_drop(&lane->lock);
    return kernel;
}

struct kernel *pool_take(cl_program program, const char *name)
{
    uint64_t hash = digest_short(name, strlen(name));
    struct lane *own = own_lane();
    struct kernel *kernel = take_from(own, program, name, hash);
    for (struct lane *lane = lanes; !kernel && lane < lanes_end(); lane++) {
        if (lane != own)
            kernel = take_from(lane, program, name, hash);
    }
    return kernel;
}

bool pool_park(struct kernel *kernel)
{
    struct lane *lane = own_lane();
    lock_take(&lane->lock);
    /* Under the lock: the program's last release either is seen here, or drains this lane after us. */
    bool parks = lane->parked < POOL_LANE_CAPACITY && program_count_owners(kernel->program) > 0;
    if (parks) {
        struct kernel **bucket = bucket_of(lane, kernel->program_handle, kernel->family->hash);
        kernel->next_parked = *bucket;
        *bucket = kernel;
        lane->parked++;
    }
    lock_drop(&lane->lock);
    return parks;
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
