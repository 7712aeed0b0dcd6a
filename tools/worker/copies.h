/* A job's copies of its headers, laid out in the scratch folder, for when the real ones are gone or changed.
 */
#pragma once

#include "recipe/recipe.h"

/* Writes the headers, moves to the copy of the job's directory, and points the recipe's absolute -I folders
 * at their copies, with `options` to hold the text. Only the key can tell whether that is the same build. */
bool copies_lay_out(struct span job, struct recipe *recipe, struct buffer *options);
