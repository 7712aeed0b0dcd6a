/* Text in aligned columns on stdout. The first column is for names, and aligned left; the others right. */
#pragma once

#include <stddef.h>

/* Starts with a row of headings, separated by tabs. */
struct table *table_new(const char *headings);
/* Starts a row. Names may hold any bytes. */
void table_row(struct table *table, const char *name);
void table_cell(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* A title over `count` columns, in a line above the headings. Give them from left to right. */
void table_group(struct table *table, size_t first, size_t count, const char *title);
/* Prints it after an empty line, and frees it. */
void table_print(struct table *table);
