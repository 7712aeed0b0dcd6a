/* An entry in words and in JSON. */
#pragma once

#include "store/store.h"

#include <jansson.h>

/* What `list` shows: key, state, bytes, used and, if the entry is valid, step, form, device, kernels,
 * options and application, which is null if the entry does not name it. */
json_t *describe_briefly(const struct store_item *item, enum reason state, struct span entry);
/* Adds all else that a valid entry says about its build. */
void describe_fully(json_t *description, struct span entry);

/* The kernels' names, separated by semicolons; empty for a compiled object. */
struct span describe_kernel_names(struct span body);
/* Prints a string, a number or an array of them on stdout. */
void describe_print_value(const json_t *value);
/* Returns the list, with an entry's or a note's -I folders in the place of their placeholders. */
json_t *describe_with_folders(json_t *texts, struct span body);
