/* Two reports side by side. */
#pragma once

#include <jansson.h>

/* A figure has regressed when it grew by more than both. */
struct tolerance {
    double percent;
    /* In total: for a median, the growth times the launches. */
    double ns;
};

/* The document of `clshim diff --json`, which docs/reports.md describes. */
json_t *comparison_of(const json_t *before, const json_t *after, struct tolerance tolerance);
void comparison_print(const json_t *comparison);
