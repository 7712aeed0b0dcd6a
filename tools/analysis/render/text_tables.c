#include "tools/analysis/render/text_tables.h"

#include "tools/analysis/model/document.h"
#include "tools/analysis/render/table.h"

#include <glib.h>

static void add_distribution(struct table *table, const json_t *figures, bool estimated)
{
    table_cell(table, "%s", document_duration(figures, "median_ns").text);
    table_cell(table, "%s", document_duration(figures, "p99_ns").text);
    table_cell(table, "%s%s", estimated ? "~" : "", document_duration(figures, "total_ns").text);
}

/* Unlike the host's figures, these may come from a sample. */
static void add_device_distribution(struct table *table, const json_t *row, const char *key)
{
    add_distribution(table, document_get(row, key), json_is_true(document_get(row, "estimated")));
}

#define DISTRIBUTION "\tmedian\tp99\ttotal"

static void add_device_time(struct table *table, const json_t *row)
{
    table_cell(table, "%s%s", document_estimate_mark(row), document_duration(row, "device_ns").text);
}

static void add_variant(struct table *table, const json_t *row, bool all)
{
    g_autofree char *shape = document_shape(row);
    const char *name = document_text(row, "kernel");
    g_autofree char *start = g_utf8_substring(name, 0, MIN(g_utf8_strlen(name, -1), 24));
    g_autofree char *title = g_strdup_printf("%s%s (%s)", all ? name : start,
                                             !all && strcmp(start, name) != 0 ? "..." : "", shape);
    table_row(table, title);
}

void text_tables_variants(const json_t *variants, size_t most)
{
    bool all = most == SIZE_MAX;
    struct table *table =
        table_new(all ? "Variant\tlaunches\tmedian\tdevice\terror\tlargest group\tmultiple\tlocal\tprivate"
                      : "Kernel\tlaunches\tmedian\tdevice");
    for (size_t i = 0; i < MIN(json_array_size(variants), most); i++) {
        const json_t *row = json_array_get(variants, i), *limits = document_get(row, "limits");
        add_variant(table, row, all);
        table_cell(table, "%s", document_count(row, "launches").text);
        table_cell(table, "%s", document_duration(row, "device.median_ns").text);
        add_device_time(table, row);
        if (!all && document_get(row, "device.error_ns"))
            table_cell(table, "+-%s", document_duration(row, "device.error_ns").text);
        if (!all)
            continue;
        table_cell(table, "%s", document_duration(row, "device.error_ns").text);
        table_cell(table, "%s", document_count(limits, "max_group").text);
        table_cell(table, "%s", document_count(limits, "group_multiple").text);
        table_cell(table, "%s", limits ? document_size(limits, "local_bytes").text : "-");
        table_cell(table, "%s", limits ? document_size(limits, "private_bytes").text : "-");
    }
    table_print(table);
}

void text_tables_kernels(const json_t *kernels, bool timed)
{
    if (!json_array_size(kernels))
        return;
    struct table *table =
        table_new(timed ? "Kernel\tlaunches" DISTRIBUTION "\tmedian\tp99" DISTRIBUTION "\tdevice\textra"
                        : "Kernel\tlaunches" DISTRIBUTION "\thost\textra");
    table_group(table, 2, 3, "host cost");
    if (timed) {
        table_group(table, 5, 2, "queue delay");
        table_group(table, 7, 3, "device time");
    }
    table_group(table, timed ? 10 : 5, 2, "first launch");
    for (size_t i = 0; i < json_array_size(kernels); i++) {
        const json_t *kernel = json_array_get(kernels, i);
        table_row(table, document_text(kernel, "name"));
        table_cell(table, "%s", document_count(kernel, "launches").text);
        add_distribution(table, document_get(kernel, "host"), false);
        if (timed) {
            table_cell(table, "%s", document_duration(kernel, "queue_delay.median_ns").text);
            table_cell(table, "%s", document_duration(kernel, "queue_delay.p99_ns").text);
            add_device_distribution(table, kernel, "device");
        }
        table_cell(table, "%s", document_duration(kernel, timed ? "first.device_ns" : "first.host_ns").text);
        table_cell(table, "%s", document_duration(kernel, "first.extra_ns").text);
    }
    table_print(table);
}

void text_tables_transfers(const json_t *transfers, bool timed)
{
    if (!json_array_size(transfers))
        return;
    struct table *table = table_new(
        timed ? "Transfer\tcount\tblocking\tbytes\teach second" DISTRIBUTION "\twaiting" DISTRIBUTION
              : "Transfer\tcount\tblocking\tbytes\teach second" DISTRIBUTION "\twaiting");
    table_group(table, 5, 4, "host cost");
    if (timed)
        table_group(table, 9, 3, "device time");
    for (size_t i = 0; i < json_array_size(transfers); i++) {
        const json_t *kind = json_array_get(transfers, i);
        table_row(table, document_text(kind, "kind"));
        table_cell(table, "%s", document_count(kind, "count").text);
        table_cell(table, "%s", document_count(kind, "blocking").text);
        table_cell(table, "%s", document_size(kind, "bytes").text);
        table_cell(table, "%s",
                   document_get(kind, "bytes_per_second") ? document_size(kind, "bytes_per_second").text
                                                          : "-");
        add_distribution(table, document_get(kind, "host"), false);
        table_cell(table, "%s", document_duration(kind, "waiting_ns").text);
        if (timed)
            add_device_distribution(table, kind, "device");
    }
    table_print(table);
}

void text_tables_waits(const json_t *waits)
{
    if (!json_array_size(waits))
        return;
    struct table *table = table_new("Wait\tcount" DISTRIBUTION);
    for (size_t i = 0; i < json_array_size(waits); i++) {
        const json_t *kind = json_array_get(waits, i);
        table_row(table, document_text(kind, "kind"));
        table_cell(table, "%s", document_count(kind, "count").text);
        add_distribution(table, document_get(kind, "host"), false);
    }
    table_print(table);
}

void text_tables_ranges(const json_t *ranges, size_t most)
{
    if (!json_array_size(ranges))
        return;
    struct table *table = table_new("Range\tcount\tlaunches\tmedian\ttotal\tdevice");
    for (size_t i = 0; i < MIN(json_array_size(ranges), most); i++) {
        const json_t *range = json_array_get(ranges, i);
        const char *domain = document_text(range, "domain");
        g_autofree char *name = g_strconcat(domain, *domain ? ": " : "", document_text(range, "name"), NULL);
        table_row(table, name);
        table_cell(table, "%s", document_count(range, "count").text);
        table_cell(table, "%s", document_count(range, "launches").text);
        table_cell(table, "%s", document_duration(range, "median_ns").text);
        table_cell(table, "%s", document_duration(range, "total_ns").text);
        add_device_time(table, range);
    }
    table_print(table);
}

/* The names come last, since they are long. A call that waits for commands ranks below the lines that
 * enqueued them. */
void text_tables_sites(const json_t *report, size_t most)
{
    json_auto_t *sites = json_deep_copy(document_get(report, "sites"));
    for (size_t i = 0; i < json_array_size(sites); i++) {
        json_t *site = json_array_get(sites, i);
        const char *kind = document_text(site, "kind");
        bool waits =
            strcmp(kind, "wait") == 0 || (strcmp(kind, "transfer") == 0 && document_get(site, "device_ns"));
        double host_ns = document_number(site, "total_ns") / (waits ? 10 : 1);
        json_object_set_new(site, "rank", json_real(MAX(host_ns, document_number(site, "device_ns"))));
    }
    if (json_array_size(document_sort(sites, "rank")))
        printf("\n%-8s  %9s  %9s  %9s  Site\n", "Call", "count", "in calls", "device");
    for (size_t i = 0; i < MIN(json_array_size(sites), most); i++) {
        const json_t *site = json_array_get(sites, i);
        g_autofree char *name = document_place(site, most == SIZE_MAX),
                        *calls = g_strconcat(document_estimate_mark(site), document_count(site, "calls").text,
                                             NULL);
        printf("%-8s  %9s  %9s  %9s  ", document_text(site, "kind"), calls,
               document_duration(site, "total_ns").text, document_duration(site, "device_ns").text);
        cli_print_text(span_of_text(name ?: "(unknown)"));
        putchar('\n');
    }
}

void text_tables_processes(const json_t *processes, const char *mark)
{
    static const char *const times[] = {"duration_ns", "calls.build_ns", "calls.launch_ns",
                                        "calls.transfer_ns", "calls.wait_ns"};
    if (json_array_size(processes) < 2)
        return;
    struct table *table =
        table_new("Host\tpid\tlaunches\tduration\tbuilding\tlaunching\ttransferring\twaiting\tdevice busy");
    for (size_t i = 0; i < json_array_size(processes); i++) {
        const json_t *process = json_array_get(processes, i);
        table_row(table, document_text(process, "host"));
        table_cell(table, "%s", document_count(process, "pid").text);
        table_cell(table, "%s", document_count(process, "launches").text);
        for (size_t j = 0; j < COUNT_OF(times); j++)
            table_cell(table, "%s", document_duration(process, times[j]).text);
        table_cell(table, "%s%s", document_get(process, "device") ? mark : "",
                   document_duration(process, "device.busy_ns").text);
    }
    table_print(table);
}
