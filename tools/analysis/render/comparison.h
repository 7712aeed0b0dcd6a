/* Two reports side by side. */
#pragma once

#include "tools/analysis/render/regression.h"

/* The document of `clshim diff --json`, which docs/comparing.md describes. */
json_t *comparison_of(const json_t *before, const json_t *after, struct tolerance tolerance);
void comparison_print(const json_t *comparison);
