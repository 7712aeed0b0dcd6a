/* What differs between two manifests, in words. */
#pragma once

#include "base/bytes.h"

#include <jansson.h>

/* An array of phrases such as "header inc/a.h changed"; empty if they are equal. */
json_t *changes_between(struct span before, struct span after);
/* Whether both are of the same step and text, and so differ only in what surrounds it. */
bool changes_same_program(struct span before, struct span after);
