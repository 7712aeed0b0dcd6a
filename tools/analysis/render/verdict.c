#include "tools/analysis/render/verdict.h"

#include "base/clock.h"
#include "tools/analysis/model/document.h"

#include <math.h>

/* Launches that take this many times their medians in all are a sign of a busy machine. */
#define STALLED 2
/* Probes that differ by less say nothing. */
#define SLOWER_PROCESSOR 1.15
#define FEWEST_RUNS 10
/* On a CPU, a shorter kernel depends on what others left in the caches, and a longer one is interrupted. */
#define SHORTEST_STEADY (20.0 * MICROSECOND)
#define LONGEST_STEADY (2.0 * MILLISECOND)
/* How near to its fastest runs the median of a kernel lies, if nothing interrupts it. */
#define TIGHT 1.05
/* A kernel that runs for this long in all has met the changes of speed that the probes met. */
#define LONG_ENOUGH (100.0 * MILLISECOND)
/* What the CPU time of equal runs differs by: for slow moments that the probes miss, and for each switch
 * between threads. */
#define CPU_SLACK (200.0 * MILLISECOND)
#define CPU_SLACK_PER_LAUNCH (200.0 * MICROSECOND)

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

/* The share by which code may have taken longer than it did at one of the first run's speeds. Vector code
 * loses about twice as much as the probe does. */
static double slowdown_from(struct pair reports, const char *speed)
{
    double before = document_number(reports.before, speed);
    double after = document_number(reports.after, "cpu.probe_ns");
    return before > 0 && after > SLOWER_PROCESSOR * before ? pow(after / before, 2) - 1 : 0;
}

struct judge verdict_judge(struct pair reports, struct tolerance tolerance)
{
    struct judge judge = {tolerance, reports, document_number(reports.after, "cpu.others_ns"),
                          slowdown_from(reports, "cpu.probe_ns")};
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

/* `delay` is what other work may have added to the figure, beside making the processors slower. */
static enum verdict on_time(const struct judge *judge, struct pair rows, const char *path, double times,
                            double delay)
{
    if (!grew(judge, rows, path, times, 0))
        return VERDICT_FINE;
    double slack = delay + judge->slowdown * document_number(rows.before, path);
    return grew(judge, rows, path, times, slack) ? VERDICT_REGRESSED : VERDICT_UNSURE;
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
static enum verdict on_launches(const struct judge *judge, struct pair rows, const char *path)
{
    double work = usual_work(judge->reports.before);
    double each = rows.before == judge->reports.before ? work / fmax(document_number(rows.before, path), 1)
                                                       : cost_of_launch(rows.before);
    if (!grew(judge, rows, path, each, 0))
        return VERDICT_FINE;
    bool adds_work = usual_work(judge->reports.after) - work > growth(rows, path) * each / 2;
    return adds_work ? VERDICT_REGRESSED : VERDICT_UNSURE;
}

/* A kernel on a CPU that shares it evenly with other work takes longer each time, but no more CPU time. */
static bool only_lost_its_share(const struct judge *judge, struct pair kernel)
{
    return document_number(judge->reports.before, "cpu.used_ns") >
               document_number(kernel.before, "device.total_ns") / 2 &&
           growth(judge->reports, "cpu.used_ns") < growth(kernel, "device.total_ns") / 2;
}

/* How much more a kernel's runs differ from each other than those of an undisturbed one. */
static double scatter(const json_t *kernel)
{
    return fmax(
        document_number(kernel, "device.median_ns") - TIGHT * document_number(kernel, "device.p10_ns"), 0);
}

static bool ran_undisturbed(const struct judge *judge, struct pair kernel)
{
    double fast = document_number(kernel.after, "device.p10_ns");
    if (fast < SHORTEST_STEADY || document_number(kernel.after, "timed") < FEWEST_RUNS)
        return false;
    return fast < LONGEST_STEADY || (scatter(kernel.after) == 0 && !only_lost_its_share(judge, kernel));
}

/* True of a kernel on a GPU, and of one that a shared core does not slow down. */
static bool ignored_changes_of_speed(const json_t *report, const json_t *kernel)
{
    return document_number(report, "cpu.probe_ns") >
               SLOWER_PROCESSOR * document_number(report, "cpu.probe_p10_ns") &&
           scatter(kernel) == 0 &&
           document_number(kernel, "device.median_ns") * document_number(kernel, "launches") > LONG_ENOUGH;
}

/* The fastest runs of the first trace may have met a fast moment, so the median must agree. */
static enum verdict on_fast_runs(const struct judge *judge, struct pair kernel, const char *path)
{
    double launches = document_number(kernel.after, "launches");
    if (!grew(judge, kernel, path, launches, 0))
        return VERDICT_FINE;
    double slack = scatter(kernel.before) + scatter(kernel.after);
    if (!ignored_changes_of_speed(judge->reports.before, kernel.before) &&
        !ignored_changes_of_speed(judge->reports.after, kernel.after))
        slack += slowdown_from(judge->reports, "cpu.probe_p10_ns") * document_number(kernel.before, path);
    bool sure = ran_undisturbed(judge, kernel) && grew(judge, kernel, path, launches, slack) &&
                grew(judge, kernel, "device.median_ns", launches, slack);
    return sure ? VERDICT_REGRESSED : VERDICT_UNSURE;
}

enum verdict verdict_on(const struct judge *judge, enum measure measure, struct pair rows, const char *path)
{
    bool stands_in =
        measure == MEASURE_LAUNCHES || measure == MEASURE_FAST_RUNS || measure == MEASURE_CPU_TIME;
    if (!json_is_number(document_get(rows.before, path)) || !json_is_number(document_get(rows.after, path)) ||
        (stands_in && judge->disturbance_ns <= 0))
        return VERDICT_FINE;
    double launches = fmax(document_number(rows.after, "launches"), 1);
    switch (measure) {
    case MEASURE_TOTAL:
        return on_time(judge, rows, path, 1, judge->disturbance_ns);
    case MEASURE_MEDIAN:
        return on_time(judge, rows, path, launches, judge->disturbance_ns / launches);
    case MEASURE_LAUNCHES:
        return on_launches(judge, rows, path);
    case MEASURE_FAST_RUNS:
        return on_fast_runs(judge, rows, path);
    case MEASURE_CPU_TIME:
        return on_time(judge, rows, path, 1, CPU_SLACK + CPU_SLACK_PER_LAUNCH * launches);
    default:
        return VERDICT_FINE;
    }
}
