#include "tools/analysis/model/profile.h"

#include "tools/analysis/model/programs.h"
#include "tools/analysis/model/scopes.h"

struct profile *profile_new(void)
{
    struct profile *profile = g_new0(struct profile, 1);
    profile->begin = INT64_MAX;
    profile->processes = g_ptr_array_new_with_free_func(g_free);
    profile->queues = g_ptr_array_new_with_free_func(g_free);
    profile->kernels = operations_new();
    profile->variants = variants_new();
    profile->programs = programs_new();
    profile->scopes = scopes_new();
    profile->unfinished = g_array_new(false, false, sizeof(struct unfinished));
    profile->transfers = operations_new();
    profile->waits = operations_new();
    profile->errors = operations_new();
    profile->ranges = operations_new();
    profile->builds = builds_new();
    profile->memory = memory_new();
    profile->origins = origins_new();
    return profile;
}

void profile_free(struct profile *profile)
{
    g_ptr_array_unref(profile->processes);
    g_ptr_array_unref(profile->queues);
    variants_free(&profile->variants);
    g_hash_table_destroy(profile->programs);
    g_hash_table_destroy(profile->scopes);
    g_array_unref(profile->unfinished);
    idle_free(&profile->idle);
    operations_free(&profile->kernels);
    operations_free(&profile->transfers);
    operations_free(&profile->waits);
    operations_free(&profile->errors);
    operations_free(&profile->ranges);
    histogram_free(&profile->creations);
    builds_free(&profile->builds);
    memory_free(&profile->memory);
    tally_free(&profile->round_trips.calls);
    origins_free(profile->origins);
    g_free(profile);
}
