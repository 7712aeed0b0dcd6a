/* What differs between two manifests: in words, and as a number. */
#pragma once

#include "base/digest.h"

#include <glib.h>
#include <jansson.h>

/* For the manifests of two different keys, an array of phrases such as "header inc/a.h changed". */
json_t *changes_between(struct span before, struct span after);
/* Equal for manifests of the same step and text, which differ only in what surrounds it. */
struct digest changes_program(struct span manifest);

/* A manifest in a form that is quick to compare. */
GArray *changes_traits(struct span manifest);
/* How many headers, variables and other parts differ. It stops counting at `limit`. */
size_t changes_distance(const GArray *before, const GArray *after, size_t limit);
