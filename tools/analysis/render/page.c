#include "tools/analysis/render/page.h"

#include "tools/analysis/model/document.h"
#include "tools/analysis/render/output.h"

#include <math.h>

/* The page stays under 1 MB whatever the trace holds: each table has a budget, and ends where that does. */
#define KERNELS_BUDGET 300000
#define PROCESSES_BUDGET 80000
#define OTHER_BUDGET 25000
#define SITES_BUDGET 4000
#define BARS_PER_DOUBLING 4

#define EMBED(name, file)                                                                                    \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"tools/analysis/render/" file                         \
            "\"\n.byte 0\n.popsection");                                                                     \
    extern const char name[] __attribute__((visibility("hidden")))

EMBED(page_html, "page.html");
EMBED(page_css, "page.css");
EMBED(page_js, "page.js");

/* As text that cannot end the script element that holds it. */
static GString *encode(const json_t *value)
{
    char *plain = cli_need_memory(json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(4)));
    GString *text = g_string_new(NULL);
    for (const char *c = plain; *c; c++) {
        if (*c == '<')
            g_string_append(text, "\\u003c");
        else
            g_string_append_c(text, *c);
    }
    free(plain);
    return text;
}

static int bar_of(double ns)
{
    return (int)floor(log2(fmax(ns, 1)) * BARS_PER_DOUBLING);
}

static json_t *describe_histogram(const struct histogram *histogram)
{
    if (!histogram->count)
        return json_null();
    int first = bar_of(histogram_bucket_value(histogram, 0));
    json_t *counts = json_array();
    for (unsigned i = 0; i < histogram->bucket_count; i++) {
        size_t bar = (size_t)(bar_of(histogram_bucket_value(histogram, i)) - first);
        while (json_array_size(counts) <= bar)
            json_array_append_new(counts, json_integer(0));
        json_t *count = json_array_get(counts, bar);
        json_integer_set(count, json_integer_value(count) + (json_int_t)histogram->buckets[i]);
    }
    return json_pack("{s:i, s:o}", "first", first, "counts", counts);
}

static json_t *describe_histograms(const struct operation *kernel)
{
    return json_pack("{s:o, s:o, s:o}", "host", describe_histogram(&kernel->host), "queue_delay",
                     describe_histogram(&kernel->delay), "device", describe_histogram(&kernel->device));
}

/* Replaces an array with the rows that fit, and says under KEY_omitted how many do not. */
static void fit(json_t *object, const char *key, size_t budget, const GPtrArray *kernels)
{
    json_t *rows = json_object_get(object, key), *kept = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_auto_t *row = json_copy(json_array_get(rows, i));
        if (kernels)
            json_object_set_new(row, "histograms", describe_histograms(kernels->pdata[i]));
        json_object_del(row, "variants");
        if (json_object_get(row, "programs"))
            fit(row, "programs", SITES_BUDGET, NULL);
        if (json_object_get(row, "sites"))
            fit(row, "sites", SITES_BUDGET, NULL);
        g_autoptr(GString) text = encode(row);
        if (text->len >= budget)
            break;
        budget -= text->len + 1;
        json_array_append(kept, row);
    }
    g_autofree char *omitted = g_strconcat(key, "_omitted", NULL);
    json_object_set_new(object, omitted,
                        json_integer((json_int_t)(json_array_size(rows) - json_array_size(kept))));
    json_object_set_new(object, key, kept);
}

static json_t *describe_activity(const struct profile *profile)
{
    static const char *const keys[ACTIVITY_KINDS] = {"build", "launch", "transfer",
                                                     "wait",  "memory", "device"};
    const struct activity *activity = &profile->activity;
    double width = ldexp(1, activity->shift);
    json_t *object =
        json_pack("{s:o, s:o}", "bin_ns", document_integer(width), "start_ns",
                  document_integer((double)((activity->first << activity->shift) - profile->begin)));
    for (int kind = 0; kind < ACTIVITY_KINDS; kind++) {
        json_t *shares = json_array();
        for (int i = 0; i < activity->used; i++)
            json_array_append_new(shares, json_real(activity->bins[i][kind] / width));
        json_object_set_new(object, keys[kind], shares);
    }
    return object;
}

static GString *page_data(const struct profile *profile, json_t *report)
{
    json_auto_t *data = json_copy(report);
    json_t *builds = json_copy(json_object_get(report, "builds"));
    json_object_set_new(data, "builds", builds);
    fit(builds, "reasons", OTHER_BUDGET, NULL);
    fit(builds, "sources", OTHER_BUDGET, NULL);
    json_object_set_new(data, "variants", document_variants(report));
    fit(data, "variants", PROCESSES_BUDGET, NULL);
    static const char *const lists[] = {"idle",  "queues", "slowest", "unfinished", "hosts", "transfers",
                                        "waits", "sites",  "ranges",  "errors",     "notes"};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        fit(data, lists[i], OTHER_BUDGET, NULL);
    fit(data, "kernels", KERNELS_BUDGET, profile->kernels.all);
    fit(data, "processes", PROCESSES_BUDGET, NULL);
    json_t *memory = json_copy(json_object_get(report, "memory"));
    json_object_set_new(data, "memory", memory);
    fit(memory, "kinds", OTHER_BUDGET, NULL);
    fit(memory, "live_sites", OTHER_BUDGET, NULL);
    fit(data, "findings", PROCESSES_BUDGET, NULL);
    json_object_set_new(data, "activity", describe_activity(profile));
    json_object_set_new(data, "bars_per_doubling", json_integer(BARS_PER_DOUBLING));
    return encode(data);
}

static void fill(GString *page, const char *marker, const char *text)
{
    gssize at = strstr(page->str, marker) - page->str;
    g_string_insert(g_string_erase(page, at, (gssize)strlen(marker)), at, text);
}

bool page_write(const char *path, const struct profile *profile, json_t *report)
{
    g_autoptr(GString) data = page_data(profile, report);
    g_autoptr(GString) page = g_string_new(page_html);
    fill(page, "@STYLE@", page_css);
    fill(page, "@SCRIPT@", page_js);
    /* Last, so that nothing from the trace is taken for a marker. */
    fill(page, "@DATA@", data->str);
    FILE *file = output_open(path);
    if (!file)
        return false;
    fputs(page->str, file);
    return output_close(file, path);
}
