#include "tools/analysis/render/regression.h"

#include "base/clock.h"
#include "tools/analysis/model/document.h"

#include <math.h>
#include <string.h>

/* Launches that take this many times their medians in all are a sign of a busy machine. */
#define STALLED 2
/* On a busy machine, shared cores and caches make equal work take up to this much more CPU time. */
#define BUSY_MARGIN 0.5
/* On a CPU, the fastest runs of a shorter kernel depend on what others left in the caches. */
#define SHORTEST_STEADY (20.0 * MICROSECOND)
/* The CPU time of equal runs can differ by this much, however short they are. */
#define CPU_SLACK (100.0 * MILLISECOND)
/* Of fewer runs, the fastest tenth is chance. */
#define FEWEST_RUNS 10

static bool launches_stalled(const json_t *report)
{
    double taken = 0, usual = 0;
    const json_t *kernel;
    size_t i;
    json_array_foreach (document_get(report, "kernels"), i, kernel) {
        taken += document_number(kernel, "host.total_ns");
        usual += document_number(kernel, "host.median_ns") * document_number(kernel, "launches");
    }
    return taken > STALLED * usual;
}

struct judge regression_judge(struct pair reports, struct tolerance tolerance)
{
    struct judge judge = {tolerance, reports, document_number(reports.after, "cpu.others_ns")};
    if (!document_get(reports.after, "cpu") && launches_stalled(reports.after))
        judge.disturbance_ns = INFINITY;
    return judge;
}

static double growth(struct pair rows, const char *path)
{
    return document_number(rows.after, path) - document_number(rows.before, path);
}

/* `weight` turns the figure into time in total, and `slack` is how much of its growth does not count. */
static bool grew(const struct judge *judge, struct pair rows, const char *path, double weight, double slack)
{
    double beyond = growth(rows, path) - slack;
    return beyond > document_number(rows.before, path) * judge->tolerance.percent / 100 &&
           beyond * weight > judge->tolerance.ns;
}

/* `delay` is what other work may have added to the figure. */
static enum change on_time(const struct judge *judge, struct pair rows, const char *path, double times,
                           double delay)
{
    if (!grew(judge, rows, path, times, 0))
        return CHANGE_FINE;
    return grew(judge, rows, path, times, delay) ? CHANGE_REGRESSED : CHANGE_UNSURE;
}

static double cost_of_launch(const json_t *kernel)
{
    return document_number(kernel, "host.median_ns") + document_number(kernel, "device.median_ns");
}

/* The time of all launches, had each taken its kernel's median. */
static double usual_work(const json_t *report)
{
    double ns = 0;
    const json_t *kernel;
    size_t i;
    json_array_foreach (document_get(report, "kernels"), i, kernel)
        ns += cost_of_launch(kernel) * document_number(kernel, "launches");
    return ns;
}

/* More launches need not be a regression: they may be shorter, or others may have gone. */
static enum change on_launches(const struct judge *judge, struct pair rows, const char *path)
{
    double work = usual_work(judge->reports.before);
    double each = rows.before == judge->reports.before ? work / fmax(document_number(rows.before, path), 1)
                                                       : cost_of_launch(rows.before);
    if (!grew(judge, rows, path, each, 0))
        return CHANGE_FINE;
    bool adds_work = usual_work(judge->reports.after) - work > growth(rows, path) * each / 2;
    return adds_work ? CHANGE_REGRESSED : CHANGE_UNSURE;
}

static bool is_on_gpu(const json_t *kernel)
{
    const json_t *variant = json_array_get(document_get(kernel, "variants"), 0);
    return strcmp(document_text(variant, "limits.device_type"), "gpu") == 0;
}

/* A kernel that shares a CPU with other work takes longer each time, but no more CPU time. So that must have
 * grown too, by a part of what the kernel's own growth adds up to. */
static enum change on_fast_runs(const struct judge *judge, struct pair kernel, const char *path)
{
    double launches = document_number(kernel.after, "launches"),
           before = document_number(kernel.before, path);
    if (!grew(judge, kernel, path, launches, 0))
        return CHANGE_FINE;
    double least =
        BUSY_MARGIN * fmin(before * launches, document_number(judge->reports.before, "cpu.user_ns"));
    bool sure = before >= SHORTEST_STEADY && document_number(kernel.after, "timed") >= FEWEST_RUNS &&
                grew(judge, kernel, path, launches, BUSY_MARGIN * before) &&
                growth(judge->reports, "cpu.user_ns") > least;
    return sure ? CHANGE_REGRESSED : CHANGE_UNSURE;
}

enum change regression_in(const struct judge *judge, enum measure measure, struct pair rows, const char *path)
{
    bool stands_in =
        measure == MEASURE_LAUNCHES || measure == MEASURE_FAST_RUNS || measure == MEASURE_CPU_TIME;
    if (!json_is_number(document_get(rows.before, path)) || !json_is_number(document_get(rows.after, path)) ||
        (stands_in && judge->disturbance_ns <= 0))
        return CHANGE_FINE;
    double launches = fmax(document_number(rows.after, "launches"), 1);
    switch (measure) {
    case MEASURE_TOTAL:
        return on_time(judge, rows, path, 1, judge->disturbance_ns);
    case MEASURE_MEDIAN:
        return on_time(judge, rows, path, launches, judge->disturbance_ns / launches);
    case MEASURE_DEVICE_MEDIAN:
        return on_time(judge, rows, path, launches,
                       is_on_gpu(rows.after) ? 0 : judge->disturbance_ns / launches);
    case MEASURE_LAUNCHES:
        return on_launches(judge, rows, path);
    case MEASURE_FAST_RUNS:
        return on_fast_runs(judge, rows, path);
    case MEASURE_CPU_TIME:
        return on_time(judge, rows, path, 1,
                       fmax(BUSY_MARGIN * document_number(rows.before, path), CPU_SLACK));
    default:
        return CHANGE_FINE;
    }
}
