#include "tools/analysis/render/text.h"

#include "tools/analysis/model/document.h"
#include "tools/analysis/model/programs.h"
#include "tools/analysis/render/table.h"

#include <glib.h>

#define SCREEN_LINES 40
#define LINE_WIDTH 110
#define MOST_SITES_IN_LINES 3
/* On the one screen. */
#define FEW 3
#define FEW_KERNELS 5

/* Returns how many lines it took. Past `most` lines, the text is cut short. */
static size_t print_lines(const char *label, const char *text, size_t most)
{
    int indent = (int)strlen(label);
    size_t column = (size_t)indent, lines = 1;
    fputs(label, stdout);
    struct span rest = span_of_text(text), word;
    for (bool first = true; span_split(&rest, " ", &word); first = false) {
        bool full = !first && column + 1 + word.size > LINE_WIDTH - (lines == most ? strlen(" ...") : 0);
        if (full && lines == most) {
            fputs(" ...", stdout);
            break;
        }
        if (full) {
            printf("\n%*s", indent, "");
            column = (size_t)indent;
            lines++;
        } else if (!first) {
            putchar(' ');
            column++;
        }
        cli_print_text(word);
        column += word.size;
    }
    putchar('\n');
    return lines;
}

static void print_wrapped(const char *label, const char *text)
{
    print_lines(label, text, SIZE_MAX);
}

static const char *sampled_mark(const json_t *report)
{
    return document_timing(report) == TIMING_SAMPLED ? "~" : "";
}

/* A text to free. */
static char *site_name(const json_t *site)
{
    return document_place(site, true) ?: g_strdup("(unknown)");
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

/* These four return the number of their lines. */
static size_t print_heading(const json_t *report)
{
    size_t processes = json_array_size(document_get(report, "processes"));
    const json_t *hosts = document_get(report, "hosts");
    g_autofree char *where = json_array_size(hosts) == 1
                                 ? g_strdup(json_string_value(json_array_get(hosts, 0)))
                                 : g_strdup_printf("%zu hosts", json_array_size(hosts));
    double lost = document_number(report, "discarded_events"),
           absent = document_number(report, "absent_commands");
    g_autofree char *text = g_strdup_printf(
        "%s, %zu process%s on %s, %s launch%s, %s events, %s%.0f lost",
        document_duration(report, "duration_ns").text, processes, processes == 1 ? "" : "es", where,
        document_count(report, "launches").text, document_number(report, "launches") == 1 ? "" : "es",
        document_count(report, "events").text,
        absent > lost || document_number(report, "discarded_packets") > 0 ? "at least " : "",
        MAX(lost, absent));
    return print_lines("Run      ", text, 1);
}

static size_t print_device(const json_t *report, bool all)
{
    double busy = document_number(report, "device.busy_ns"), idle = document_number(report, "device.idle_ns");
    if (busy + idle <= 0)
        return 0;
    printf("Device   busy %s%s, idle %s%s (%.0f%% of the time from its first command to its last)\n",
           sampled_mark(report), cli_duration(busy).text, sampled_mark(report), cli_duration(idle).text,
           100 * idle / (busy + idle));
    size_t lines = 1;
    const json_t *causes = document_get(report, "idle"), *queues = document_get(report, "queues");
    for (size_t i = 0; i < json_array_size(causes); i++) {
        const json_t *cause = json_array_get(causes, i);
        if (!all && (i == 2 || document_number(cause, "total_ns") < (busy + idle) / 20))
            break;
        g_autofree char *places = document_places(document_get(cause, "sites"),
                                                  strcmp(document_text(cause, "cause"), "user-event") == 0);
        g_autofree char *text =
            g_strdup_printf("%s %s%s%s", document_text(cause, "cause"),
                            document_duration(cause, "total_ns").text, *places ? ", " : "", places);
        lines += print_lines(i ? "         " : "Idle     ", text, all ? SIZE_MAX : 1);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(queues); i++) {
        const json_t *queue = json_array_get(queues, i);
        g_string_append_printf(text, "%s#%s ", i ? ", " : "busy: ", document_count(queue, "queue").text);
        if (json_array_size(document_get(report, "processes")) > 1)
            g_string_append_printf(text, "of pid %s ", document_count(queue, "pid").text);
        g_string_append_printf(text, "%s%s", sampled_mark(report), document_duration(queue, "busy_ns").text);
    }
    if (json_array_size(queues) > 1)
        lines += print_lines("Queues   ", text->str, all ? SIZE_MAX : 1);
    if (document_number(report, "overlap.possible_ns") < (busy + idle) / 10)
        return lines;
    printf("Overlap  transfers and kernels overlap for %s; on separate queues they could for another %s\n",
           document_duration(report, "overlap.both_ns").text,
           document_duration(report, "overlap.possible_ns").text);
    return lines + 1;
}

static size_t print_savings(const json_t *report)
{
    printf(
        "Saved    %s by the cache (%s of %s builds), about %s by the kernel pool and %s by the buffer pool\n",
        document_duration(report, "builds.saved_ns").text, document_count(report, "builds.hits").text,
        document_count(report, "builds.count").text, document_duration(report, "pool.saved_ns").text,
        document_duration(report, "memory.saved_ns").text);
    static const char *const advice[][2] = {{"builds.saved_ns", "keep the programs' binaries"},
                                            {"pool.saved_ns", "create each kernel once"},
                                            {"memory.saved_ns", "keep buffers and use them again"}};
    size_t given = 0;
    for (size_t i = 0; i < COUNT_OF(advice); i++) {
        if (document_number(report, advice[i][0]) > document_number(report, "process_ns") / 50)
            printf("%s%s", given++ ? "; " : "         To ship without clshim: ", advice[i][1]);
    }
    if (given)
        putchar('\n');
    return given ? 2 : 1;
}

static size_t print_each(const char *label, const json_t *texts, size_t most_texts, size_t most_lines)
{
    size_t lines = 0;
    for (size_t i = 0; i < MIN(json_array_size(texts), most_texts); i++)
        lines += print_lines(label, json_string_value(json_array_get(texts, i)), most_lines);
    return lines;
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
    printf("Builds   %s: %s hit, %s missed, %s bypassed, %s failed; the cache saved %s\n",
           document_count(builds, "count").text, document_count(builds, "hits").text,
           document_count(builds, "misses").text, document_count(builds, "bypasses").text,
           document_count(builds, "errors").text, document_duration(builds, "saved_ns").text);
    const json_t *reasons = document_get(builds, "reasons");
    for (size_t i = 0; i < json_array_size(reasons); i++) {
        const json_t *reason = json_array_get(reasons, i);
        printf("         %s x ", document_count(reason, "count").text);
        cli_print_text(span_of_text(document_text(reason, "reason")));
        printf(" (%s)\n", document_duration(reason, "host.total_ns").text);
        g_autofree char *advice =
            g_strjoin(" ", document_text(reason, "explanation"), document_text(reason, "remedy"), NULL);
        if (document_get(reason, "explanation"))
            print_wrapped("           ", advice);
    }
    const json_t *sources = document_get(builds, "sources");
    for (size_t i = 0; i < json_array_size(sources); i++) {
        g_autofree char *sentence = programs_sentence(json_array_get(sources, i));
        print_wrapped("         ", sentence);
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

static void add_device_time(struct table *table, const json_t *row)
{
    table_cell(table, "%s%s", json_is_true(document_get(row, "estimated")) ? "~" : "",
               document_duration(row, "device_ns").text);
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

static void print_variants(const json_t *variants, size_t most)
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

static void print_slowest(const json_t *slowest, size_t most)
{
    for (size_t i = 0; i < MIN(json_array_size(slowest), most); i++) {
        const json_t *row = json_array_get(slowest, i);
        g_autofree char *place = document_place(json_array_get(document_get(row, "sites"), 0), false);
        g_autofree char *text =
            g_strdup_printf("%s at %.3f s took %s for a usual %s%s%s", document_text(row, "kernel"),
                            document_number(row, "at_ns") / 1e9, document_duration(row, "device_ns").text,
                            document_duration(row, "median_ns").text, place ? ", from " : "", place ?: "");
        print_lines(i ? "         " : "Slowest  ", text, most == SIZE_MAX ? most : 1);
    }
}

static void print_kernels(const json_t *kernels, bool timed)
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

static void print_transfers(const json_t *transfers, bool timed)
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
static void print_sites(const json_t *report, size_t most)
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
                        *calls = g_strconcat(estimate_mark(site), document_count(site, "calls").text, NULL);
        printf("%-8s  %9s  %9s  %9s  ", document_text(site, "kind"), calls,
               document_duration(site, "total_ns").text, document_duration(site, "device_ns").text);
        cli_print_text(span_of_text(name ?: "(unknown)"));
        putchar('\n');
    }
}

static void print_errors(const json_t *errors)
{
    if (json_array_size(errors))
        puts("\nFailed calls");
    for (size_t i = 0; i < json_array_size(errors); i++) {
        const json_t *error = json_array_get(errors, i);
        printf("%s x ", document_count(error, "count").text);
        cli_print_text(span_of_text(document_text(error, "call")));
        printf(": %s (%s)\n", document_text(error, "status_name"), document_count(error, "status").text);
        print_site_lines("   at ", document_get(error, "sites"), false);
    }
}

static void print_processes(const json_t *processes, const char *mark)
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

static size_t print_finding(const json_t *finding, size_t number, bool all)
{
    double percent = 100 * document_number(finding, "share");
    g_autofree char *place =
        all ? NULL : document_place(json_array_get(document_get(finding, "sites"), 0), false);
    printf("%zu. %s: %s (%s%.0f%% of the run, %s)%s", number, document_text(finding, "id"),
           document_duration(finding, "at_stake_ns").text, percent < 1 ? "under " : "", MAX(percent, 1),
           document_text(finding, "tone"), place ? ", at " : "");
    cli_print_text(span_of_text(place ?: ""));
    putchar('\n');
    /* On the one screen, each finding gets less room than the one before. */
    size_t lines = 1 + print_lines("   ", document_text(finding, "message"), all ? SIZE_MAX : 1);
    lines += print_each("   - ", document_get(finding, "evidence"), all ? SIZE_MAX : FEW - number,
                        all ? SIZE_MAX : 2);
    if (all)
        print_site_lines("   At ", document_get(finding, "sites"), false);
    return lines + print_lines("   Remedy: ", document_text(finding, "remedy"),
                               all            ? SIZE_MAX
                               : number < FEW ? 2
                                              : 1);
}

/* Compiling that the verdict leaves out comes last. */
static json_t *order_findings(const json_t *report)
{
    json_t *ordered = json_array(), *finding;
    size_t i, lasting = 0;
    json_array_foreach (document_get(report, "findings"), i, finding) {
        const char *id = document_text(finding, "id");
        bool passes = document_number(report, "verdict.left_out_ns") > 0 &&
                      (strcmp(id, "uncached-build") == 0 || strcmp(id, "first-launch") == 0);
        json_array_insert(ordered, passes ? i : lasting++, finding);
    }
    return ordered;
}

/* The verdict, what is unfinished, and the findings. Returns the number of lines. */
static size_t print_conclusions(const json_t *report, bool all)
{
    json_auto_t *findings = order_findings(report);
    const json_t *unfinished = document_get(report, "unfinished");
    size_t lines = 3, named = json_is_true(document_get(json_array_get(unfinished, 0), "hung"));
    cli_print_text(span_of_text(document_text(report, "verdict.message")));
    putchar('\n');
    for (size_t i = named; i < MIN(json_array_size(unfinished), all ? SIZE_MAX : named + 1); i++) {
        g_autofree char *sentence = document_unfinished(json_array_get(unfinished, i));
        lines += print_lines("", sentence, all ? SIZE_MAX : 1);
    }
    putchar('\n');
    g_autoptr(GString) more = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        if (all || i < FEW)
            lines += print_finding(json_array_get(findings, i), i + 1, all);
        else
            g_string_append_printf(more, "%s%s", more->len ? ", " : "",
                                   document_text(json_array_get(findings, i), "id"));
    }
    if (more->len)
        lines += print_lines("More findings: ", more->str, 1);
    if (json_array_size(findings))
        putchar('\n');
    return lines - !json_array_size(findings);
}

/* How many rows a table gets of the lines that are left, beside its empty line and its heading. */
static size_t take_rows(size_t *lines, const json_t *rows, size_t most)
{
    size_t count = MIN(MIN(json_array_size(rows), most), SCREEN_LINES - MIN(*lines + 2, SCREEN_LINES));
    *lines += count ? count + 2 : 0;
    return count;
}

void text_print_report(const json_t *report, bool all)
{
    bool timed = document_timing(report) != TIMING_NONE;
    const json_t *notes = document_get(report, "notes"), *ranges = document_get(report, "ranges");
    const json_t *slowest = document_get(report, "slowest");
    json_auto_t *variants = document_variants(report);
    size_t lines = print_conclusions(report, all);
    lines += print_heading(report);
    lines += print_device(report, all);
    lines += print_savings(report);
    if (all) {
        print_overview(report);
        print_slowest(slowest, SIZE_MAX);
        print_each("Note: ", notes, SIZE_MAX, SIZE_MAX);
        if (json_array_size(variants))
            print_variants(variants, SIZE_MAX);
        print_kernels(document_get(report, "kernels"), timed);
        print_transfers(document_get(report, "transfers"), timed);
        print_waits(document_get(report, "waits"));
        print_ranges(ranges, SIZE_MAX);
        print_sites(report, SIZE_MAX);
        print_errors(document_get(report, "errors"));
        print_processes(document_get(report, "processes"), sampled_mark(report));
        return;
    }
    const json_t *slow = json_array_get(slowest, 0);
    bool stands_out = document_number(slow, "device_ns") > 2 * document_number(slow, "median_ns");
    print_slowest(slowest, stands_out);
    lines += stands_out + 2;
    size_t noted = MIN(FEW, (SCREEN_LINES - lines) / FEW);
    lines += print_each("Note: ", notes, noted, FEW);
    size_t kernels = take_rows(&lines, variants, FEW_KERNELS),
           marked = take_rows(&lines, ranges, FEW_KERNELS);
    size_t sites = take_rows(&lines, document_get(report, "sites"), FEW_KERNELS);
    if (kernels)
        print_variants(variants, kernels);
    if (marked)
        print_ranges(ranges, marked);
    if (sites)
        print_sites(report, sites);
    printf("\n`clshim report --all` shows the rest%s.\n",
           json_array_size(notes) > noted ? ", with more notes" : "");
}
