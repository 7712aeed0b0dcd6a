#include "tools/analysis/render/comparison.h"

#include "tools/analysis/model/document.h"
#include "tools/analysis/render/table.h"

#include <glib.h>

#define FORMAT_VERSION 1

struct metric {
    const char *path;
    const char *title;
    enum measure measure;
};

static const struct metric totals[] = {
    {"duration_ns", "duration", MEASURE_TOTAL},
    {"launches", "launches", MEASURE_LAUNCHES},
    {"calls.build_ns", "building", MEASURE_TOTAL},
    {"first_launch_extra_ns", "first launches, extra", MEASURE_TOTAL},
    {"calls.create_ns", "creating kernels", MEASURE_TOTAL},
    {"calls.arguments_ns", "setting arguments", MEASURE_TOTAL},
    {"calls.launch_ns", "launching", MEASURE_TOTAL},
    {"calls.transfer_ns", "transferring", MEASURE_SHOWN},
    {"calls.wait_ns", "waiting", MEASURE_SHOWN},
    {"device.busy_ns", "device busy", MEASURE_TOTAL},
    {"device.idle_ns", "device idle", MEASURE_SHOWN},
    {"cpu.user_ns", "user CPU time", MEASURE_CPU_TIME},
    {"cpu.others_ns", "CPU time of other work", MEASURE_SHOWN},
};

static const struct metric per_kernel[] = {
    {"launches", "launches", MEASURE_LAUNCHES},
    {"host.median_ns", "host cost, median", MEASURE_MEDIAN},
    {"device.median_ns", "device time, median", MEASURE_DEVICE_MEDIAN},
    {"device.p10_ns", "device time, p10", MEASURE_FAST_RUNS},
};

struct score {
    struct judge judge;
    json_int_t changes[CHANGE_REGRESSED + 1];
};

static json_t *compare(struct score *score, const struct metric *metric, struct pair rows)
{
    json_t *old = document_get(rows.before, metric->path), *new = document_get(rows.after, metric->path);
    double base = json_number_value(old), growth = json_number_value(new) - base;
    enum change change = regression_in(&score->judge, metric->measure, rows, metric->path);
    score->changes[change]++;
    return json_pack("{s:s, s:O?, s:O?, s:o?, s:b, s:o*}", "metric", metric->path, "before", old, "after",
                     new, "change_percent",
                     json_is_number(new) && base > 0 ? json_real(100 * growth / base) : NULL, "regressed",
                     change == CHANGE_REGRESSED, "unsure", change == CHANGE_UNSURE ? json_true() : NULL);
}

static json_t *compare_kernel(struct score *score, const json_t *before, const json_t *after)
{
    json_t *metrics = json_array();
    for (size_t i = 0; i < COUNT_OF(per_kernel); i++)
        json_array_append_new(metrics, compare(score, &per_kernel[i], (struct pair){before, after}));
    return json_pack("{s:s, s:o}", "name", document_text(after ?: before, "name"), "metrics", metrics);
}

/* Those of the second report, and then those that only the first has. */
static json_t *compare_kernels(struct score *score, const json_t *before, const json_t *after)
{
    json_auto_t *unmatched = json_object();
    json_t *rows = json_array(), *kernel;
    size_t i;
    json_array_foreach (before, i, kernel)
        json_object_set(unmatched, document_text(kernel, "name"), kernel);
    json_array_foreach (after, i, kernel) {
        const char *name = document_text(kernel, "name");
        json_array_append_new(rows, compare_kernel(score, json_object_get(unmatched, name), kernel));
        json_object_del(unmatched, name);
    }
    for (void *each = json_object_iter(unmatched); each; each = json_object_iter_next(unmatched, each))
        json_array_append_new(rows, compare_kernel(score, json_object_iter_value(each), NULL));
    return rows;
}

static json_t *findings_only_in(const json_t *report, const json_t *other)
{
    json_t *ids = json_array(), *finding, *candidate;
    size_t i, j;
    json_array_foreach (document_get(report, "findings"), i, finding) {
        bool shared = false;
        json_array_foreach (document_get(other, "findings"), j, candidate)
            shared |= strcmp(document_text(finding, "id"), document_text(candidate, "id")) == 0;
        if (!shared)
            json_array_append_new(ids, json_string(document_text(finding, "id")));
    }
    return ids;
}

static bool lost_events(const json_t *report)
{
    return document_number(report, "discarded_events") + document_number(report, "discarded_packets") > 0;
}

static void note_missing(json_t *notes, const char *side, const json_t *report)
{
    const json_t *gap;
    size_t i;
    json_array_foreach (document_get(report, "missing"), i, gap)
        json_array_append_new(notes,
                              json_sprintf("Missing from the %s: %s", side, document_text(gap, "message")));
}

static json_t *notes_on(const struct score *score)
{
    const json_t *before = score->judge.reports.before, *after = score->judge.reports.after;
    json_t *notes = json_array();
    if (document_timing(before) != document_timing(after))
        json_array_append_new(
            notes, json_string("The traces differ in device timing, which has a cost of its own."));
    if (lost_events(before) || lost_events(after))
        json_array_append_new(notes, json_string("Events were lost, so counts and totals are too low."));
    note_missing(notes, "first", before);
    note_missing(notes, "second", after);
    if (score->changes[CHANGE_UNSURE])
        json_array_append_new(
            notes,
            json_string("Figures marked unsure grew by no more than other work on the machine can explain. "
                        "To judge them, record the second trace again on an idle machine."));
    return notes;
}

json_t *comparison_of(const json_t *before, const json_t *after, struct tolerance tolerance)
{
    struct pair reports = {before, after};
    struct score score = {.judge = regression_judge(reports, tolerance)};
    json_t *overall = json_array();
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        json_array_append_new(overall, compare(&score, &totals[i], reports));
    json_t *kernels =
        compare_kernels(&score, document_get(before, "kernels"), document_get(after, "kernels"));
    return json_pack("{s:s, s:i, s:s, s:s, s:f, s:o, s:I, s:I, s:o, s:o, s:o, s:o, s:o}", "format",
                     "clshim-diff", "version", FORMAT_VERSION, "before", document_text(before, "trace"),
                     "after", document_text(after, "trace"), "threshold_percent", tolerance.percent,
                     "min_time_ns", document_integer(tolerance.ns), "regressions",
                     score.changes[CHANGE_REGRESSED], "unsure", score.changes[CHANGE_UNSURE], "totals",
                     overall, "kernels", kernels, "new_findings", findings_only_in(after, before),
                     "gone_findings", findings_only_in(before, after), "notes", notes_on(&score));
}

static bool is_measured(const json_t *row)
{
    return document_get(row, "before") || document_get(row, "after");
}

static void add_figures(struct table *table, const json_t *row)
{
    bool is_time = g_str_has_suffix(document_text(row, "metric"), "_ns");
    table_cell(table, "%s", (is_time ? document_duration : document_count)(row, "before").text);
    table_cell(table, "%s", (is_time ? document_duration : document_count)(row, "after").text);
    if (document_get(row, "change_percent"))
        table_cell(table, "%+.1f%%", document_number(row, "change_percent"));
    else
        table_cell(table, "-");
    if (json_is_true(document_get(row, "regressed")))
        table_cell(table, "REGRESSED");
    if (json_is_true(document_get(row, "unsure")))
        table_cell(table, "unsure");
}

static void print_kernels(const json_t *kernels)
{
    struct table *table = table_new("Kernel\t\tbefore\tafter\tchange");
    for (size_t i = 0; i < json_array_size(kernels); i++) {
        const json_t *kernel = json_array_get(kernels, i);
        for (size_t j = 0; j < COUNT_OF(per_kernel); j++) {
            const json_t *row = json_array_get(document_get(kernel, "metrics"), j);
            if (!is_measured(row))
                continue;
            table_row(table, j == 0 ? document_text(kernel, "name") : "");
            table_cell(table, "%s", per_kernel[j].title);
            add_figures(table, row);
        }
    }
    table_print(table);
}

static void print_line(const char *label, const char *text)
{
    fputs(label, stdout);
    cli_print_text(span_of_text(text));
    putchar('\n');
}

static void print_each(const char *label, const json_t *texts)
{
    for (size_t i = 0; i < json_array_size(texts); i++)
        print_line(label, json_string_value(json_array_get(texts, i)));
}

void comparison_print(const json_t *comparison)
{
    print_line("Before  ", document_text(comparison, "before"));
    print_line("After   ", document_text(comparison, "after"));
    struct table *table = table_new("Total\tbefore\tafter\tchange");
    for (size_t i = 0; i < COUNT_OF(totals); i++) {
        const json_t *row = json_array_get(document_get(comparison, "totals"), i);
        if (!is_measured(row))
            continue;
        table_row(table, totals[i].title);
        add_figures(table, row);
    }
    table_print(table);
    if (json_array_size(document_get(comparison, "kernels")))
        print_kernels(document_get(comparison, "kernels"));
    putchar('\n');
    print_each("New finding: ", document_get(comparison, "new_findings"));
    print_each("Finding gone: ", document_get(comparison, "gone_findings"));
    print_each("Note: ", document_get(comparison, "notes"));
    double regressions = document_number(comparison, "regressions");
    double unsure = document_number(comparison, "unsure");
    if (!regressions && unsure > 0) {
        printf("Not sure: %.0f figure%s grew, but the machine was too busy to tell why.\n", unsure,
               unsure == 1 ? "" : "s");
        return;
    }
    printf("%s regression%s of more than %g%% and %s.\n",
           regressions > 0 ? document_count(comparison, "regressions").text : "No",
           regressions == 1 ? "" : "s", document_number(comparison, "threshold_percent"),
           document_duration(comparison, "min_time_ns").text);
}
