#include "tools/analysis/model/summary.h"

#include "store/counters.h"
#include "tools/analysis/model/document.h"
#include "tools/analysis/model/findings.h"
#include "tools/analysis/model/notes.h"
#include "tools/analysis/model/programs.h"
#include "tools/analysis/model/rules.h"
#include "tools/analysis/model/status.h"
#include "tools/analysis/model/verdict.h"

#include <math.h>

static void set(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value);
}

static void set_number(json_t *object, const char *key, double value)
{
    set(object, key, document_integer(value));
}

static void set_count(json_t *object, const char *key, uint64_t value)
{
    set(object, key, json_integer((json_int_t)MIN(value, INT64_MAX)));
}

static json_t *text(const char *bytes)
{
    return cli_json_text(span_of_text(bytes));
}

static json_t *distribution(const struct histogram *histogram, double total)
{
    if (!histogram->count)
        return json_null();
    json_t *object = json_object();
    set_number(object, "p10_ns", histogram_quantile(histogram, 0.1));
    set_number(object, "median_ns", histogram_median(histogram));
    set_number(object, "p99_ns", histogram_quantile(histogram, 0.99));
    set_number(object, "total_ns", total);
    return object;
}

static json_t *describe_calls(const struct operation *operation, const char *name_key, const char *count_key)
{
    json_t *object = json_object();
    set(object, name_key, text(operation->name));
    set_count(object, count_key, operation->count);
    set(object, "host", distribution(&operation->host, operation->host.total));
    return object;
}

static json_t *describe_device(const struct operation *operation)
{
    json_t *device = distribution(&operation->device, operation_device_ns(operation));
    if (operation_is_estimated(operation))
        set_number(device, "error_ns", operation_device_error_ns(operation));
    return device;
}

static json_t *describe_commands(const struct operation *operation, const char *name_key,
                                 const char *count_key)
{
    json_t *object = describe_calls(operation, name_key, count_key);
    set(object, "queue_delay", distribution(&operation->delay, operation_delay_ns(operation)));
    set(object, "device", describe_device(operation));
    set_count(object, "failed", operation->failed);
    set_count(object, "timed", operation->device.count + operation->first.device.count);
    set(object, "estimated", json_boolean(operation_is_estimated(operation)));
    return object;
}

static json_t *describe_first(const struct operation *kernel)
{
    const struct first_launches *first = &kernel->first;
    if (!first->host.count)
        return json_null();
    json_t *object = json_object();
    set_count(object, "launches", first->host.count);
    set_number(object, "host_ns", first->host.ns);
    set(object, "queue_delay_ns", first->device.count ? document_integer(first->delay_ns) : json_null());
    set(object, "device_ns", first->device.count ? document_integer(first->device.ns) : json_null());
    set_number(object, "extra_ns", operation_first_extra_ns(kernel));
    return object;
}

static json_t *describe_kernel(const struct operation *kernel)
{
    json_t *object = describe_commands(kernel, "name", "launches"), *arguments = json_object();
    set(object, "first", describe_first(kernel));
    set_count(arguments, "set", kernel->arguments_set);
    set_count(arguments, "unchanged", kernel->arguments_unchanged);
    set_number(arguments, "bytes", kernel->arguments_bytes);
    set_number(arguments, "total_ns", kernel->arguments_ns);
    set(object, "arguments", arguments);
    set_count(object, "created", kernel->created.count + kernel->recycled.count);
    set_count(object, "recycled", kernel->recycled.count);
    set_number(object, "create_ns", kernel->created.ns + kernel->recycled.ns);
    set_number(object, "shim_ns", kernel->shim_ns);
    set(object, "sites", tally_sites(&kernel->calls, TALLY_LAUNCHES));
    return object;
}

static json_t *describe_variants(const struct profile *profile, const struct operation *kernel)
{
    json_t *rows = json_array();
    for (guint i = 0; kernel->variants && i < kernel->variants->len; i++) {
        const struct operation *variant = kernel->variants->pdata[i];
        json_t *row = variants_describe_shape(&profile->variants, variant);
        double ns = operation_all_device_ns(variant);
        set_count(row, "launches", variant->count);
        set(row, "device", describe_device(variant));
        set(row, "device_ns", ns > 0 ? document_integer(ns) : json_null());
        set(row, "estimated", json_boolean(ns > 0 && operation_untimed(variant) > 0));
        set(row, "sites", tally_sites(&variant->calls, TALLY_LAUNCHES_BY_TIME));
        json_array_append_new(rows, row);
    }
    return rows;
}

static json_t *describe_idle(const struct profile *profile)
{
    static const char *const names[CAUSE_COUNT] = {"host-work", "building",   "launching",  "allocating",
                                                   "waiting",   "user-event", "other-queue"};
    const struct causes *gaps = &profile->idle.gaps;
    json_t *rows = json_array();
    for (enum cause cause = 0; profile->has_gaps && cause < CAUSE_COUNT; cause++) {
        if (gaps->ns[cause] > 0)
            json_array_append_new(rows, json_pack("{s:s, s:o, s:o}", "cause", names[cause], "total_ns",
                                                  document_integer(gaps->ns[cause]), "sites",
                                                  idle_sites(gaps, cause)));
    }
    return document_sort(rows, "total_ns");
}

static json_t *describe_queues(const struct profile *profile)
{
    json_t *rows = json_array();
    for (guint i = 0; i < profile->queues->len; i++) {
        const struct profile_queue *queue = profile->queues->pdata[i];
        double busy_ns = queue->usage.busy_ns + queue->unsampled_ns;
        json_array_append_new(rows,
                              json_pack("{s:o, s:i, s:I, s:I, s:o}", "host", text(queue->process->host),
                                        "pid", queue->process->pid, "queue", (json_int_t)queue->number,
                                        "commands", (json_int_t)queue->commands, "busy_ns",
                                        queue->usage.last_end ? document_integer(busy_ns) : json_null()));
    }
    return document_sort(rows, "busy_ns");
}

static json_t *describe_overlap(const struct idle *idle)
{
    json_t *object = json_object();
    set_number(object, "kernels_ns", idle->kernel_ns);
    set_number(object, "transfers_ns", idle->transfer_ns);
    set_number(object, "both_ns", idle->kernel_ns + idle->transfer_ns - idle->busy_ns);
    set_number(object, "possible_ns", idle->busy_ns - fmax(idle->kernel_ns, idle->transfer_ns));
    return object;
}

static json_t *describe_transfer(const struct operation *kind)
{
    json_t *object = describe_commands(kind, "kind", "count");
    set_number(object, "bytes", kind->bytes);
    set_count(object, "blocking", kind->blocking);
    set_number(object, "waiting_ns", kind->waiting_ns);
    double rate = operation_bytes_per_second(kind);
    set(object, "bytes_per_second", rate > 0 ? document_integer(rate) : json_null());
    return object;
}

static json_t *describe_wait(const struct operation *kind)
{
    return describe_calls(kind, "kind", "count");
}

static json_t *describe_reason(const struct operation *reason)
{
    json_t *object = describe_calls(reason, "reason", "count");
    /* A failed build's reason is only why the cache did not serve it. */
    const struct reason_row *row =
        reason_row(reason->outcome == OUTCOME_ERROR ? REASON_NONE : reason->reason);
    set(object, "explanation", *row->explanation ? text(row->explanation) : json_null());
    set(object, "remedy", *row->remedy ? text(row->remedy) : json_null());
    return object;
}

static json_t *describe_error(const struct operation *failure)
{
    json_t *object = json_pack("{s:o, s:i}", "call", text(failure->name), "status", failure->status);
    set_count(object, "count", failure->count);
    set(object, "status_name", json_string(status_name(failure->status)));
    set(object, "sites", tally_sites(&failure->calls, TALLY_BY_TIME));
    return object;
}

static json_t *describe_range(const struct operation *range)
{
    json_t *object = json_pack("{s:o, s:o?}", "name", text(range->name), "domain",
                               range->qualifier ? text(range->qualifier) : NULL);
    set_count(object, "count", range->count);
    set_number(object, "total_ns", range->host.total);
    set_number(object, "median_ns", histogram_median(&range->host));
    set_count(object, "launches", range->launches);
    set_number(object, "device_ns", range->enqueued_ns);
    return object;
}

static json_t *describe_allocations(const struct operation *kind)
{
    json_t *object = describe_calls(kind, "kind", "count");
    set_number(object, "bytes", kind->bytes);
    return object;
}

static json_t *list(const struct operations *operations, json_t *(*describe)(const struct operation *))
{
    json_t *array = json_array();
    for (guint i = 0; i < operations->all->len; i++) {
        const struct operation *operation = operations->all->pdata[i];
        if (operation->count)
            json_array_append_new(array, describe(operation));
    }
    return array;
}

static json_t *describe_builds(const struct profile *profile)
{
    const struct builds *builds = &profile->builds;
    json_t *object = json_object();
    uint64_t count = 0;
    for (size_t i = 0; i < COUNT_OF(builds->outcomes); i++)
        count += builds->outcomes[i];
    set_count(object, "count", count);
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        set_count(object, counters_name((enum counter)outcome), builds->outcomes[outcome]);
    set_count(object, "repeated", builds->repeats.count);
    set_number(object, "total_ns", profile->spending.build_ns);
    set_number(object, "saved_ns", builds->saved_ns);
    set(object, "reasons", list(&builds->reasons, describe_reason));
    set(object, "sources", programs_describe(profile->programs));
    return object;
}

static json_t *describe_memory(const struct profile *profile)
{
    const struct memory *memory = &profile->memory;
    json_t *object = json_object();
    set_count(object, "allocations", memory->allocations);
    set_count(object, "peak_bytes", memory->peak_bytes);
    set_count(object, "live_bytes", memory->live_bytes);
    set_count(object, "live_allocations", memory->live_allocations);
    set_count(object, "recycled", memory->recycled.count);
    set_number(object, "saved_ns", rules_saved_by_buffer_pool(profile));
    set(object, "kinds", list(&memory->kinds, describe_allocations));
    set(object, "live_sites", tally_sites(&memory->live_calls, TALLY_BY_BYTES));
    return object;
}

static void add_sites(json_t *all, const char *kind, const struct tally *calls)
{
    json_auto_t *sites = tally_sites(calls, strcmp(kind, "launch") == 0 ? TALLY_LAUNCHES : TALLY_BY_TIME);
    for (size_t i = 0; i < json_array_size(sites); i++) {
        set(json_array_get(sites, i), "kind", json_string(kind));
        json_array_append(all, json_array_get(sites, i));
    }
}

static json_t *describe_sites(const struct profile *profile)
{
    const struct {
        const char *kind;
        const struct operations *rows;
        bool creations;
    } kinds[] = {{"launch", &profile->kernels, false},
                 {"create", &profile->kernels, true},
                 {"transfer", &profile->transfers, false},
                 {"wait", &profile->waits, false},
                 {"allocate", &profile->memory.kinds, false}};
    json_t *all = json_array();
    add_sites(all, "build", &profile->builds.calls);
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        struct tally calls = {0};
        for (guint i = 0; i < kinds[k].rows->all->len; i++) {
            const struct operation *row = kinds[k].rows->all->pdata[i];
            tally_merge(&calls, kinds[k].creations ? &row->creations : &row->calls);
        }
        add_sites(all, kinds[k].kind, &calls);
        tally_free(&calls);
    }
    return document_sort(all, "total_ns");
}

static double total(const json_t *rows, const char *path)
{
    double sum = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        sum += document_number(json_array_get(rows, i), path);
    return sum;
}

static json_t *describe_pool(const struct profile *profile)
{
    uint64_t fresh = 0, recycled = 0, unused = 0;
    double saved_ns = 0;
    for (guint i = 0; i < profile->kernels.all->len; i++) {
        const struct operation *kernel = profile->kernels.all->pdata[i];
        fresh += kernel->created.count;
        recycled += kernel->recycled.count;
        saved_ns += rules_saved_by_kernel_pool(profile, kernel);
        unused += kernel->count ? 0 : kernel->created.count + kernel->recycled.count;
    }
    json_t *object = json_object();
    set_count(object, "created", fresh + recycled);
    set_count(object, "recycled", recycled);
    set_count(object, "never_launched", unused);
    set_number(object, "total_ns", profile->spending.create_ns);
    set_number(object, "saved_ns", saved_ns);
    return object;
}

static void add_spending(json_t *object, const struct spending *spending)
{
    json_t *calls = json_object(), *device = spending->device_span_ns > 0 ? json_object() : json_null();
    set_number(calls, "build_ns", spending->build_ns);
    set_number(calls, "create_ns", spending->create_ns);
    set_number(calls, "arguments_ns", spending->arguments_ns);
    set_number(calls, "launch_ns", spending->launch_ns);
    set_number(calls, "transfer_ns", spending->transfer_ns);
    set_number(calls, "wait_ns", spending->wait_ns);
    set_number(calls, "memory_ns", spending->memory_ns);
    set_number(calls, "shim_ns", spending->shim_ns);
    if (json_is_object(device)) {
        set_number(device, "busy_ns", spending->device_busy_ns);
        set_number(device, "idle_ns", spending->device_span_ns - spending->device_busy_ns);
    }
    set_count(object, "launches", spending->launches);
    set(object, "calls", calls);
    set(object, "device", device);
}

static void add_processes(json_t *report, const struct profile *profile)
{
    json_t *hosts = json_array(), *processes = json_array();
    const char *host = NULL;
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile->processes->pdata[i];
        if (process->host != host)
            json_array_append_new(hosts, text(host = process->host));
        json_t *object = json_pack("{s:o, s:i}", "host", text(host), "pid", process->pid);
        set_number(object, "duration_ns", process->spending.duration_ns);
        add_spending(object, &process->spending);
        json_array_append_new(processes, object);
    }
    set(report, "hosts", hosts);
    set(report, "processes", processes);
}

json_t *summary_of(const struct profile *profile, const char *folder)
{
    json_t *kernels = list(&profile->kernels, describe_kernel),
           *ranges = list(&profile->ranges, describe_range);
    for (size_t i = 0; i < json_array_size(kernels); i++)
        set(json_array_get(kernels, i), "variants",
            describe_variants(profile, profile->kernels.all->pdata[i]));
    for (size_t i = 0; profile->timing == TIMING_NONE && i < json_array_size(ranges); i++)
        set(json_array_get(ranges, i), "device_ns", json_null());
    json_t *report = json_pack("{s:s, s:i, s:o, s:I}", "format", DOCUMENT_FORMAT, "version", DOCUMENT_VERSION,
                               "trace", text(folder), "start_ns", (json_int_t)profile->begin);
    set_number(report, "duration_ns", (double)(profile->end - profile->begin));
    set_number(report, "process_ns", profile->spending.duration_ns);
    set_count(report, "events", profile->totals.events);
    set_count(report, "discarded_events", profile->totals.ctf.discarded_events);
    set_count(report, "discarded_packets", profile->totals.ctf.discarded_packets);
    set_count(report, "untimed_commands", profile->totals.untimed_commands);
    set(report, "complete", json_boolean(profile->totals.problems->len == 0 && !profile->hung_ns));
    set_count(report, "absent_commands", profile->totals.absent_commands);
    json_object_update(report, profile->totals.recording);
    set(report, "device_timing", json_string(document_timing_name(profile->timing)));
    add_spending(report, &profile->spending);
    set_number(report, "first_launch_extra_ns", total(kernels, "first.extra_ns"));
    set(report, "builds", describe_builds(profile));
    set(report, "pool", describe_pool(profile));
    set(report, "kernels", kernels);
    set(report, "transfers", list(&profile->transfers, describe_transfer));
    set(report, "waits", list(&profile->waits, describe_wait));
    set(report, "memory", describe_memory(profile));
    set(report, "errors", list(&profile->errors, describe_error));
    set(report, "ranges", ranges);
    set(report, "sites", describe_sites(profile));
    add_processes(report, profile);
    set(report, "notes", notes_of(profile));
    set(report, "idle", describe_idle(profile));
    set(report, "queues", describe_queues(profile));
    set(report, "overlap", profile->has_gaps ? describe_overlap(&profile->idle) : json_null());
    set(report, "slowest", variants_slowest(&profile->kernels, profile->totals.zero));
    set(report, "unfinished", unfinished_describe(profile->unfinished, profile->totals.zero));
    set(report, "findings", findings_of(profile));
    set(report, "verdict", verdict_of(profile, report));
    return report;
}
