#include "tools/analysis/render/text.h"

#include "tools/analysis/model/document.h"
#include "tools/analysis/render/table.h"

#include <glib.h>

#define MOST_ROWS 25
#define MOST_REASONS 5
#define MOST_SITES 10
#define MOST_SITES_IN_LINES 3
#define LINE_WIDTH 100

static void print_wrapped(const char *label, const char *text)
{
    int indent = (int)strlen(label);
    size_t column = (size_t)indent;
    fputs(label, stdout);
    struct span rest = span_of_text(text), word;
    for (bool first = true; span_split(&rest, " ", &word); first = false) {
        if (!first && column + 1 + word.size > LINE_WIDTH) {
            printf("\n%*s", indent, "");
            column = (size_t)indent;
        } else if (!first) {
            putchar(' ');
            column++;
        }
        cli_print_text(word);
        column += word.size;
    }
    putchar('\n');
}

static const char *sampled_mark(const json_t *report)
{
    return document_timing(report) == TIMING_SAMPLED ? "~" : "";
}

/* A text to free. */
static char *site_name(const json_t *site)
{
    const char *function = document_text(site, "function");
    g_autofree char *place =
        document_get(site, "file")
            ? g_strdup_printf("%s:%s", document_text(site, "file"), document_count(site, "line").text)
        : document_get(site, "object")
            ? g_strdup_printf("%s+%s", document_text(site, "object"), document_text(site, "offset"))
            : g_strdup("(unknown)");
    return g_strconcat(place, *function ? " in " : "", function, NULL);
}

static const char *estimate_mark(const json_t *site)
{
    return json_is_true(document_get(site, "estimated")) ? "~" : "";
}

static void print_site_lines(const char *label, const json_t *sites, bool with_bytes)
{
    for (size_t i = 0; i < MIN(json_array_size(sites), MOST_SITES_IN_LINES); i++) {
        const json_t *site = json_array_get(sites, i);
        g_autofree char *name = site_name(site);
        fputs(label, stdout);
        cli_print_text(span_of_text(name));
        printf(" (%s%s call%s%s%s)\n", estimate_mark(site), document_count(site, "calls").text,
               document_number(site, "calls") == 1 ? "" : "s", with_bytes ? ", " : "",
               with_bytes ? document_size(site, "bytes").text : "");
    }
}

static void print_heading(const json_t *report)
{
    size_t processes = json_array_size(document_get(report, "processes"));
    const json_t *hosts = document_get(report, "hosts");
    fputs("Trace    ", stdout);
    cli_print_text(span_of_text(document_text(report, "trace")));
    printf("\n         %s, %zu process%s on ", document_duration(report, "duration_ns").text, processes,
           processes == 1 ? "" : "es");
    if (json_array_size(hosts) == 1)
        cli_print_text(span_of_text(json_string_value(json_array_get(hosts, 0))));
    else
        printf("%zu hosts", json_array_size(hosts));
    printf(", %s launch%s, %s events, %s lost\n", document_count(report, "launches").text,
           document_number(report, "launches") == 1 ? "" : "es", document_count(report, "events").text,
           document_count(report, "discarded_events").text);
}

static void print_overview(const json_t *report)
{
    const json_t *calls = document_get(report, "calls"), *builds = document_get(report, "builds");
    printf("Host     building %s, creating kernels %s, allocating %s, setting arguments %s,\n",
           document_duration(calls, "build_ns").text, document_duration(calls, "create_ns").text,
           document_duration(calls, "memory_ns").text, document_duration(calls, "arguments_ns").text);
    printf("         launching %s (and %s in the shim), transferring %s, waiting %s\n",
           document_duration(calls, "launch_ns").text, document_duration(calls, "shim_ns").text,
           document_duration(calls, "transfer_ns").text, document_duration(calls, "wait_ns").text);
    double busy = document_number(report, "device.busy_ns"), idle = document_number(report, "device.idle_ns");
    if (busy + idle > 0)
        printf("Device   busy %s%s, idle %s%s (%.0f%% of the time from its first command to its last)\n",
               sampled_mark(report), cli_duration(busy).text, sampled_mark(report), cli_duration(idle).text,
               100 * idle / (busy + idle));
    printf("Builds   %s: %s hit, %s missed, %s bypassed, %s failed; the cache saved %s\n",
           document_count(builds, "count").text, document_count(builds, "hits").text,
           document_count(builds, "misses").text, document_count(builds, "bypasses").text,
           document_count(builds, "errors").text, document_duration(builds, "saved_ns").text);
    const json_t *reasons = document_get(builds, "reasons");
    for (size_t i = 0; i < MIN(json_array_size(reasons), MOST_REASONS); i++) {
        const json_t *reason = json_array_get(reasons, i);
        printf("         %s x ", document_count(reason, "count").text);
        cli_print_text(span_of_text(document_text(reason, "reason")));
        printf(" (%s)\n", document_duration(reason, "host.total_ns").text);
        g_autofree char *advice =
            g_strjoin(" ", document_text(reason, "explanation"), document_text(reason, "remedy"), NULL);
        if (document_get(reason, "explanation"))
            print_wrapped("           ", advice);
    }
    printf("Kernels  %s created: %s recycled by the pool, %s never launched\n",
           document_count(report, "pool.created").text, document_count(report, "pool.recycled").text,
           document_count(report, "pool.never_launched").text);
    const json_t *memory = document_get(report, "memory");
    if (document_number(memory, "peak_bytes") > 0)
        printf("Memory   %s allocated: %s at the peak, %s live at the end\n",
               document_count(memory, "allocations").text, document_size(memory, "peak_bytes").text,
               document_size(memory, "live_bytes").text);
    print_site_lines("         live from ", document_get(memory, "live_sites"), true);
}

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

static void print_rest(size_t shown, const json_t *rows)
{
    if (shown < json_array_size(rows))
        printf("(and %zu more: --all shows them)\n", json_array_size(rows) - shown);
}

static void print_kernels(const json_t *kernels, bool timed, size_t most)
{
    if (!json_array_size(kernels))
        return;
    struct table *table =
        table_new(timed ? "Kernel\tlaunches" DISTRIBUTION DISTRIBUTION DISTRIBUTION "\tdevice\textra"
                        : "Kernel\tlaunches" DISTRIBUTION "\thost\textra");
    table_group(table, 2, 3, "host cost");
    if (timed) {
        table_group(table, 5, 3, "queue delay");
        table_group(table, 8, 3, "device time");
    }
    table_group(table, timed ? 11 : 5, 2, "first launch");
    for (size_t i = 0; i < MIN(json_array_size(kernels), most); i++) {
        const json_t *kernel = json_array_get(kernels, i);
        table_row(table, document_text(kernel, "name"));
        table_cell(table, "%s", document_count(kernel, "launches").text);
        add_distribution(table, document_get(kernel, "host"), false);
        if (timed) {
            add_device_distribution(table, kernel, "queue_delay");
            add_device_distribution(table, kernel, "device");
        }
        table_cell(table, "%s", document_duration(kernel, timed ? "first.device_ns" : "first.host_ns").text);
        table_cell(table, "%s", document_duration(kernel, "first.extra_ns").text);
    }
    table_print(table);
    print_rest(most, kernels);
}

static void print_transfers(const json_t *transfers, bool timed)
{
    if (!json_array_size(transfers))
        return;
    struct table *table =
        table_new(timed ? "Transfer\tcount\tblocking\tbytes" DISTRIBUTION "\twaiting" DISTRIBUTION
                        : "Transfer\tcount\tblocking\tbytes" DISTRIBUTION "\twaiting");
    table_group(table, 4, 4, "host cost");
    if (timed)
        table_group(table, 8, 3, "device time");
    for (size_t i = 0; i < json_array_size(transfers); i++) {
        const json_t *kind = json_array_get(transfers, i);
        table_row(table, document_text(kind, "kind"));
        table_cell(table, "%s", document_count(kind, "count").text);
        table_cell(table, "%s", document_count(kind, "blocking").text);
        table_cell(table, "%s", document_size(kind, "bytes").text);
        add_distribution(table, document_get(kind, "host"), false);
        table_cell(table, "%s", document_duration(kind, "waiting_ns").text);
        if (timed)
            add_device_distribution(table, kind, "device");
    }
    table_print(table);
}

static void print_waits(const json_t *waits)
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

static void print_ranges(const json_t *ranges, size_t most)
{
    if (!json_array_size(ranges))
        return;
    struct table *table = table_new("Range\tcount\tlaunches\tmedian\ttotal");
    for (size_t i = 0; i < MIN(json_array_size(ranges), most); i++) {
        const json_t *range = json_array_get(ranges, i);
        const char *domain = document_text(range, "domain");
        g_autofree char *name = g_strconcat(domain, *domain ? ": " : "", document_text(range, "name"), NULL);
        table_row(table, name);
        table_cell(table, "%s", document_count(range, "count").text);
        table_cell(table, "%s", document_count(range, "launches").text);
        table_cell(table, "%s", document_duration(range, "median_ns").text);
        table_cell(table, "%s", document_duration(range, "total_ns").text);
    }
    table_print(table);
    print_rest(most, ranges);
}

/* The names come last, since they are long. */
static void print_sites(const json_t *sites, size_t most)
{
    if (json_array_size(sites))
        printf("\n%-8s  %9s  %9s  Site\n", "Call", "count", "in calls");
    for (size_t i = 0; i < MIN(json_array_size(sites), most); i++) {
        const json_t *site = json_array_get(sites, i);
        g_autofree char *name = site_name(site),
                        *calls = g_strconcat(estimate_mark(site), document_count(site, "calls").text, NULL);
        printf("%-8s  %9s  %9s  ", document_text(site, "kind"), calls,
               document_duration(site, "total_ns").text);
        cli_print_text(span_of_text(name));
        putchar('\n');
    }
    print_rest(most, sites);
}

static void print_errors(const json_t *errors, size_t most)
{
    if (json_array_size(errors))
        puts("\nFailed calls");
    for (size_t i = 0; i < MIN(json_array_size(errors), most); i++) {
        const json_t *error = json_array_get(errors, i);
        printf("%s x ", document_count(error, "count").text);
        cli_print_text(span_of_text(document_text(error, "call")));
        printf(": %s (%s)\n", document_text(error, "status_name"), document_count(error, "status").text);
        print_site_lines("   at ", document_get(error, "sites"), false);
    }
    print_rest(most, errors);
}

static void print_processes(const json_t *processes, const char *mark, size_t most)
{
    static const char *const times[] = {"duration_ns", "calls.build_ns", "calls.launch_ns",
                                        "calls.transfer_ns", "calls.wait_ns"};
    if (json_array_size(processes) < 2)
        return;
    struct table *table =
        table_new("Host\tpid\tlaunches\tduration\tbuilding\tlaunching\ttransferring\twaiting\tdevice busy");
    for (size_t i = 0; i < MIN(json_array_size(processes), most); i++) {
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
    print_rest(most, processes);
}

static void print_each(const char *label, const json_t *texts)
{
    for (size_t i = 0; i < json_array_size(texts); i++)
        print_wrapped(label, json_string_value(json_array_get(texts, i)));
}

static void print_findings(const json_t *findings)
{
    puts(json_array_size(findings) ? "\nFindings, by the share of the run that each can win"
                                   : "\nNo findings.");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        double percent = 100 * document_number(finding, "share");
        printf("\n%zu. %s: %s (%s%.0f%% of the run, %s)\n", i + 1, document_text(finding, "id"),
               document_duration(finding, "at_stake_ns").text, percent < 1 ? "under " : "", MAX(percent, 1),
               document_text(finding, "tone"));
        print_wrapped("   ", document_text(finding, "message"));
        print_each("   - ", document_get(finding, "evidence"));
        print_site_lines("   At ", document_get(finding, "sites"), false);
        print_wrapped("   Remedy: ", document_text(finding, "remedy"));
    }
}

void text_print_report(const json_t *report, bool all)
{
    bool timed = document_timing(report) != TIMING_NONE;
    size_t most = all ? SIZE_MAX : MOST_ROWS;
    print_heading(report);
    print_overview(report);
    print_kernels(document_get(report, "kernels"), timed, most);
    print_transfers(document_get(report, "transfers"), timed);
    print_waits(document_get(report, "waits"));
    print_ranges(document_get(report, "ranges"), most);
    print_sites(document_get(report, "sites"), all ? SIZE_MAX : MOST_SITES);
    print_errors(document_get(report, "errors"), most);
    print_processes(document_get(report, "processes"), sampled_mark(report), most);
    if (json_array_size(document_get(report, "notes")))
        putchar('\n');
    print_each("Note: ", document_get(report, "notes"));
    print_findings(document_get(report, "findings"));
}
