/* Prints the tables of the text report on stdout. Each function takes the report's array of that name. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* `most` limits the rows. SIZE_MAX also gives every column and whole names. */
void text_tables_variants(const json_t *variants, size_t most);
void text_tables_ranges(const json_t *ranges, size_t most);
/* This one takes the whole report. */
void text_tables_sites(const json_t *report, size_t most);
/* `timed` adds the columns of device times. */
void text_tables_kernels(const json_t *kernels, bool timed);
void text_tables_transfers(const json_t *transfers, bool timed);
void text_tables_waits(const json_t *waits);
/* `mark` goes before each device time. A single process gets no table. */
void text_tables_processes(const json_t *processes, const char *mark);
