/* A job's copies of its headers, laid out in a scratch folder, for when the real ones are gone or changed. */
#pragma once

#include "recipe/recipe.h"

struct copies {
    char *root; /* stands for "/" */
    struct buffer options;
};

/* Writes the headers, moves to the copy of the job's directory, and points the recipe's absolute -I folders
 * at their copies. Only the key can tell whether that is the same build. Close it in either case. */
bool copies_open(struct copies *copies, struct span job, struct recipe *recipe);
void copies_close(struct copies *copies);
