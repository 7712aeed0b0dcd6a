/* Tells whether one name was meant as another. */
#pragma once

#include "base/bytes.h"

#define SPELLING_FAR SIZE_MAX

/* Whether the text is this word, in any case. */
bool spelling_is(struct span text, const char *word);
/* How many letters must be added, dropped, changed or swapped to turn `typed` into `name`. SPELLING_FAR if
 * that is over a third of them and neither holds the other, or if either has more than 32 letters. A name
 * that was cut short is at most 2 away. Case and underscores do not count. */
size_t spelling_distance(struct span typed, struct span name);
