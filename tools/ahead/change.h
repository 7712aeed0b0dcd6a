/* How a miss differs from the recipe that an earlier run had in its place, and the same change made to that
 * run's other recipes. A change is fields; an empty one changes nothing. */
#pragma once

#include "recipe/recipe.h"

/* How many words of each of two option strings the other lacks. */
size_t change_distance(struct span from, struct span to);
/* Updates a change with what turns `old` into a recipe with these options and embedded headers. What it says
 * of links and of the other steps is kept apart. */
void change_learn(struct buffer *change, const struct recipe *old, struct span options, struct span headers);
/* Appends the fields of the changed recipe. */
void change_apply(struct span change, const struct recipe *recipe, struct buffer *out);
