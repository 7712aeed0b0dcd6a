/* The report as text for a terminal. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* It fits one screen unless `all` is set. */
void text_print_report(const json_t *report, bool all);
