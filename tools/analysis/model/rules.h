/* Each rule looks for one habit, and charges it with what it costs. findings.c decides which are reported. */
#pragma once

#include "base/clock.h"
#include "tools/analysis/model/charge.h"
#include "tools/analysis/model/profile.h"

/* A pattern seen fewer times than this is chance, or set-up. */
#define RULES_HABIT UINT64_C(50)
/* No driver launches in much less time than this. */
#define RULES_SHORTEST_WORTHWHILE_RUN (10.0 * MICROSECOND)
/* Nor do launching and waiting take much longer. A longer call was waiting for the device. */
#define RULES_LONGEST_OVERHEAD (100.0 * MICROSECOND)

typedef void rule_function(const struct profile *profile, struct charge *charge);

rule_function rule_launch_bound, rule_sync_after_every_launch, rule_first_launch, rule_unchanged_arguments,
    rule_kernel_churn, rule_repeated_build, rule_uncached_build, rule_small_transfers, rule_unused_kernels,
    rule_round_trips, rule_allocation_churn, rule_memory_growth, rule_failed_calls, rule_group_size,
    rule_host_work, rule_user_events, rule_no_overlap, rule_many_options;

/* Estimates of the time that the run would have taken more without each pool. */
double rules_saved_by_kernel_pool(const struct profile *profile, const struct operation *kernel);
double rules_saved_by_buffer_pool(const struct profile *profile);
