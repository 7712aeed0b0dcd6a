/* Whether a figure that differs between two reports has regressed, or may only show that the machine was
 * busy. docs/comparing.md gives the rules. */
#pragma once

#include <jansson.h>

/* A figure has grown when it did so by more than both. */
struct tolerance {
    double percent;
    /* In total: for a figure of each launch, the growth times the launches. */
    double ns;
};

/* What a figure is, which decides how it is judged. */
enum measure {
    /* Waiting and idling also grow when something else gets faster. */
    MEASURE_SHOWN,
    /* Other work on the machine lengthens these. */
    MEASURE_TOTAL,
    MEASURE_MEDIAN,
    /* A median that other work lengthens only if the device is a CPU. */
    MEASURE_DEVICE_MEDIAN,
    /* Other work hardly changes these. They are judged only if the machine was busy. */
    MEASURE_LAUNCHES,
    MEASURE_FAST_RUNS,
    MEASURE_CPU_TIME,
};

enum change {
    CHANGE_FINE,
    /* It grew, but by no more than other work on the machine can explain. */
    CHANGE_UNSURE,
    CHANGE_REGRESSED,
};

/* Two reports, or a row of each. A row may be NULL. */
struct pair {
    const json_t *before;
    const json_t *after;
};

struct judge {
    struct tolerance tolerance;
    struct pair reports;
    /* The most that other work can have held up the second run. */
    double disturbance_ns;
};

struct judge regression_judge(struct pair reports, struct tolerance tolerance);
enum change regression_in(const struct judge *judge, enum measure measure, struct pair rows,
                          const char *path);
