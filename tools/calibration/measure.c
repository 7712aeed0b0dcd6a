#include "tools/calibration/measure.h"

#include "base/clock.h"

#include <math.h>
#include <stdlib.h>

#define ROUNDS 7
#define ROUND_TIME (10 * MILLISECOND)
/* The figures for empty launches get longer rounds, because some systems count CPU time in ticks of 10 ms. */
#define LONG_ROUND_TIME (60 * MILLISECOND)
#define MAX_BATCH 1000
#define MAX_TURNS (1u << 28)
#define OVERHEAD_SHARE 0.1

struct workload {
    cl_kernel kernel;
    unsigned arguments; /* set before each launch */
    bool synchronised;
};

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double values[ROUNDS])
{
    qsort(values, ROUNDS, sizeof *values, compare);
    return values[ROUNDS / 2];
}

static uint64_t cpu_time(clockid_t clock)
{
    struct timespec used;
    clock_gettime(clock, &used);
    return clock_from_timespec(used);
}

/* An addition that needs the last one's result takes one cycle. Counters are rarely open to a user or a
 * guest. */
static double measure_cpu_ghz(void)
{
    enum {
        TURNS = 20000,
        ADDITIONS = 32
    };
    uint64_t best = UINT64_MAX, sum = 0, step = clock_now();
    for (int round = 0; round < 50; round++) {
        uint64_t start = clock_now();
        for (int turn = 0; turn < TURNS; turn++) {
#pragma GCC unroll 32
            for (int i = 0; i < ADDITIONS; i++) {
                sum += step;
                __asm__ volatile("" : "+r"(sum), "+r"(step));
            }
        }
        uint64_t took = clock_now() - start;
        best = took < best ? took : best;
    }
    return (double)TURNS * ADDITIONS / (double)best;
}

/* Launches and waits once; returns the time up to the wait. */
static uint64_t run_batch(const struct rig *rig, struct workload work, unsigned launches)
{
    uint64_t start = clock_now();
    for (unsigned i = 0; i < launches; i++)
        rig_launch(rig, work.kernel, work.arguments);
    uint64_t calls = clock_now() - start;
    rig_finish(rig);
    return calls;
}

static double time_batch(const struct rig *rig, struct workload work, unsigned launches)
{
    uint64_t start = clock_now();
    run_batch(rig, work, launches);
    return (double)(clock_now() - start);
}

/* As many launches as fit a round. Finding that out also warms the kernel up. */
static unsigned batch_size(const struct rig *rig, struct workload work, uint64_t round_time)
{
    run_batch(rig, work, 1);
    if (work.synchronised)
        return 1;
    double fit = (double)round_time / (time_batch(rig, work, 10) / 10);
    return (unsigned)fmin(fmax(fit, 10), MAX_BATCH);
}

static struct launch_cost measure_launches(const struct rig *rig, struct workload work, uint64_t round_time)
{
    unsigned size = batch_size(rig, work, round_time);
    double walls[ROUNDS], calls[ROUNDS], total = 0;
    uint64_t thread = cpu_time(CLOCK_THREAD_CPUTIME_ID), process = cpu_time(CLOCK_PROCESS_CPUTIME_ID);
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t start = clock_now(), in_calls = 0, took;
        double launches = 0;
        do {
            in_calls += run_batch(rig, work, size);
            launches += size;
        } while ((took = clock_now() - start) < round_time);
        walls[round] = (double)took / launches;
        calls[round] = (double)in_calls / launches;
        total += launches;
    }
    thread = cpu_time(CLOCK_THREAD_CPUTIME_ID) - thread;
    process = cpu_time(CLOCK_PROCESS_CPUTIME_ID) - process;
    return (struct launch_cost){median(walls), median(calls), (double)thread / total,
                                (double)process / total};
}

static double measure_spin(const struct rig *rig, cl_uint turns, bool synchronised)
{
    rig_set_spin(rig, turns);
    return measure_launches(rig, (struct workload){rig->spin, 0, synchronised}, ROUND_TIME).wall_ns;
}

/* From two long kernels, so that the launch drops out and no profiling is needed. 0 if the time does not
 * follow the turns: Mesa's software device cuts loops short. */
static double measure_turn(const struct rig *rig, double launch_ns)
{
    struct workload spin = {rig->spin, 0, true};
    double long_enough = fmax(5 * MILLISECOND, 10 * launch_ns);
    for (cl_uint turns = 1024; turns < MAX_TURNS; turns *= 2) {
        rig_set_spin(rig, turns);
        if (fmin(time_batch(rig, spin, 1), time_batch(rig, spin, 1)) < long_enough)
            continue;
        double once = measure_spin(rig, turns, true), thrice = measure_spin(rig, 3 * turns, true);
        if (thrice > 2 * once)
            return (thrice - once) / (2.0 * turns);
    }
    return 0;
}

/* Launches overlap with a running kernel, so this is not simply nine empty launches: it has to be tried. */
static double measure_break_even(const struct rig *rig, double turn_ns, double launch_ns, bool synchronised)
{
    if (turn_ns <= 0)
        return 0;
    double longest = fmax(10 * MILLISECOND, 40 * launch_ns);
    for (cl_uint turns = (cl_uint)(launch_ns / turn_ns) + 1; turns * turn_ns < longest && turns < MAX_TURNS;
         turns *= 2) {
        double length = turns * turn_ns, overhead = measure_spin(rig, turns, synchronised) - length;
        double needed = overhead * (1 - OVERHEAD_SHARE) / OVERHEAD_SHARE;
        if (needed <= length)
            return fmax(needed, length / 2);
    }
    return 0;
}

static double measure_kernel_create(const struct rig *rig)
{
    double rounds[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t start = clock_now(), took, count = 0;
        do {
            for (int i = 0; i < 8; i++, count++)
                rig_create_and_release_kernel(rig);
        } while ((took = clock_now() - start) < ROUND_TIME);
        rounds[round] = (double)took / (double)count;
    }
    return median(rounds);
}

static struct argument_cost measure_arguments(const struct rig *rig, cl_kernel kernel, unsigned count)
{
    struct argument_cost cost = {.count = count};
    cost.set_each_time_ns =
        measure_launches(rig, (struct workload){kernel, count, false}, ROUND_TIME).wall_ns;
    cost.set_once_ns = measure_launches(rig, (struct workload){kernel, 0, false}, ROUND_TIME).wall_ns;
    return cost;
}

struct calibration measure_device(const cl_icd_dispatch *cl, cl_device_id device)
{
    struct rig rig;
    rig_open(&rig, cl, device);
    struct workload batched = {rig.empty, 0, false}, synchronised = {rig.empty, 0, true};
    struct calibration found = {.cpu_ghz = measure_cpu_ghz(), .argument_steps = rig.steps};
    found.first_launch_ns = time_batch(&rig, synchronised, 1);
    found.batched.empty = measure_launches(&rig, batched, LONG_ROUND_TIME);
    found.synchronised.empty = measure_launches(&rig, synchronised, LONG_ROUND_TIME);
    for (unsigned i = 0; i < rig.steps; i++)
        found.arguments[i] = measure_arguments(&rig, rig.taking[i], rig.argument_counts[i]);
    found.kernel_create_ns = measure_kernel_create(&rig);
    double turn_ns = measure_turn(&rig, found.synchronised.empty.wall_ns);
    found.batched.break_even_ns = measure_break_even(&rig, turn_ns, found.batched.empty.wall_ns, false);
    found.synchronised.break_even_ns =
        measure_break_even(&rig, turn_ns, found.synchronised.empty.wall_ns, true);
    rig_close(&rig);
    return found;
}
