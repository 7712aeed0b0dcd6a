/* The figures of one kernel name or variant, one kind of transfer, wait or allocation, one reason of builds,
 * one failure or one range, over all processes. */
#pragma once

#include "base/reasons.h"
#include "tools/analysis/model/histogram.h"
#include "tools/analysis/model/tally.h"

#include <glib.h>
#include <stdbool.h>

/* Past this many names, the rest share one row. */
#define OPERATIONS_MOST 10000

struct sum {
    uint64_t count;
    double ns;
};

/* Launches that were the first after a build. They are in none of the histograms. */
struct first_launches {
    struct tally calls;
    struct sum host;
    struct sum device;
    double delay_ns;
    /* The part of the delay that earlier commands do not explain. */
    double stall_ns;
    double work_items;
    /* Backlogs of this kernel alone that held a first launch: their launches, and the time in their calls. */
    struct sum backlogs;
};

/* What tells a variant from the others. */
struct shape {
    struct operation *kernel;
    uint64_t program;
    uint64_t dimensions;
    uint64_t global[3];
    uint64_t local[3];
};

struct slow_run {
    double ns;
    int64_t start;
    struct origin *origin;
};

struct operation {
    char *name;
    char *qualifier; /* a range's domain or a failure's status, or NULL */
    /* All calls, with the failed ones. */
    uint64_t count;
    uint64_t failed;
    struct tally calls;
    struct histogram host;
    struct histogram delay;
    struct histogram device;
    uint64_t never_ran; /* of those in `host` */
    /* Sampling favours a kernel's earliest launches, so only the later ones stand for those not timed. */
    struct sum sampled_device;
    double sampled_squares;
    double sampled_delay_ns;

    /* Builds. */
    enum outcome outcome;
    enum reason reason;

    /* Failures. */
    int32_t status;

    /* Ranges. */
    uint64_t launches;
    double enqueued_ns;

    /* Variants. `slowest` may be NULL, and has the longest first. */
    struct shape shape;
    GArray *slowest;

    /* Transfers, and allocations' bytes. */
    double bytes;
    uint64_t blocking;
    /* The part of the calls that waited for kernels. */
    double waiting_ns;
    /* Small ones that had no other work to wait for. */
    struct sum small;
    double small_bytes;
    struct tally small_calls;

    /* Kernels. */
    GPtrArray *variants; /* NULL until one is launched */
    struct first_launches first;
    double work_items;
    double shim_ns;
    uint64_t arguments_set;
    uint64_t arguments_unchanged;
    double arguments_bytes;
    double arguments_ns;
    struct sum created;
    struct sum recycled;
    struct tally creations;
    /* For each launch that was alone between two waits, the time in its call and in the wait. */
    struct histogram round_trip;
    /* As in `first`, for the backlogs without a first launch. */
    struct sum backlogs;
};

struct operations {
    GHashTable *by_name;
    GPtrArray *all;
};

static inline void sum_add(struct sum *sum, double ns)
{
    sum->count++;
    sum->ns += ns;
}

static inline double sum_mean(struct sum sum)
{
    return sum.count ? sum.ns / (double)sum.count : 0;
}

struct operations operations_new(void);
void operations_free(struct operations *operations);
/* Adds it if it is new. */
struct operation *operations_find(struct operations *operations, const char *name);
/* The same for rows that may share a name, and are told apart by a second text. */
struct operation *operations_find_in(struct operations *operations, const char *name, const char *qualifier);
/* The most costly first, and last the kernels that were never launched. */
void operations_sort(struct operations *operations);

struct operation *operation_add_variant(struct operation *kernel);

/* The commands that ran, and have no device times. */
uint64_t operation_untimed(const struct operation *operation);
/* Whether the next two extrapolate from some of the calls. */
bool operation_is_estimated(const struct operation *operation);
/* Totals, without first launches. */
double operation_device_ns(const struct operation *operation);
double operation_delay_ns(const struct operation *operation);
/* What a command without device times is taken to run for. */
double operation_untimed_run_ns(const struct operation *operation);
/* How far off the extrapolated device time may be, 19 times in 20. */
double operation_device_error_ns(const struct operation *operation);
/* With first launches. */
double operation_all_device_ns(const struct operation *operation);
/* By device times, or else by blocking calls. 0 if it is not known. */
double operation_bytes_per_second(const struct operation *kind);
/* How much longer the first launches took than later ones would have: in all, in the call, and on the device.
 */
double operation_first_extra_ns(const struct operation *operation);
double operation_first_call_extra_ns(const struct operation *operation);
double operation_first_run_extra_ns(const struct operation *operation);
