#include "tools/analysis/render/text.h"

#include "tools/analysis/model/document.h"
#include "tools/analysis/model/programs.h"
#include "tools/analysis/render/text_tables.h"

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

static void print_site_lines(const char *label, const json_t *sites, bool with_bytes)
{
    for (size_t i = 0; i < MIN(json_array_size(sites), MOST_SITES_IN_LINES); i++) {
        const json_t *site = json_array_get(sites, i);
        g_autofree char *name = site_name(site);
        fputs(label, stdout);
        cli_print_text(span_of_text(name));
        printf(" (%s%s call%s%s%s)\n", document_estimate_mark(site), document_count(site, "calls").text,
               document_number(site, "calls") == 1 ? "" : "s", with_bytes ? ", " : "",
               with_bytes ? document_size(site, "bytes").text : "");
    }
}

/* These return the number of their lines. */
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
        bool goes_last = document_number(report, "verdict.left_out_ns") > 0 &&
                         (strcmp(id, "uncached-build") == 0 || strcmp(id, "first-launch") == 0);
        json_array_insert(ordered, goes_last ? i : lasting++, finding);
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
            text_tables_variants(variants, SIZE_MAX);
        text_tables_kernels(document_get(report, "kernels"), timed);
        text_tables_transfers(document_get(report, "transfers"), timed);
        text_tables_waits(document_get(report, "waits"));
        text_tables_ranges(ranges, SIZE_MAX);
        text_tables_sites(report, SIZE_MAX);
        print_errors(document_get(report, "errors"));
        text_tables_processes(document_get(report, "processes"), sampled_mark(report));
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
        text_tables_variants(variants, kernels);
    if (marked)
        text_tables_ranges(ranges, marked);
    if (sites)
        text_tables_sites(report, sites);
    printf("\n`clshim report --all` shows the rest%s.\n",
           json_array_size(notes) > noted ? ", with more notes" : "");
}
