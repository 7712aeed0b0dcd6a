/* Each rule looks for one habit, and charges it with what it costs. findings.c decides which are reported. */
#pragma once

#include "tools/analysis/model/charge.h"
#include "tools/analysis/model/profile.h"

/* A pattern seen fewer times than this is chance, or set-up. */
#define RULES_HABIT UINT64_C(50)

typedef void rule_function(const struct profile *profile, struct charge *charge);

rule_function rule_launch_bound, rule_sync_after_every_launch, rule_first_launch, rule_unchanged_arguments,
    rule_kernel_churn, rule_repeated_build, rule_uncached_build, rule_small_transfers, rule_unused_kernels,
    rule_round_trips, rule_allocation_churn, rule_memory_growth, rule_failed_calls;
