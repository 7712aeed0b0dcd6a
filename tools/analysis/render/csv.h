/* One of the report's tables as CSV (RFC 4180, with plain newlines). */
#pragma once

#include <jansson.h>

#define CSV_TABLES "kernels, transfers, waits, processes, findings, sites, ranges or errors"

/* By name, in any case; NULL if there is none. */
const struct csv_table *csv_find_table(const char *name);
void csv_print(const json_t *report, const struct csv_table *table);
