/* Some calls, counted by origin, and turned into sites at the end, when all stacks are known.
 * Zero-initialised, it is empty. */
#pragma once

#include "tools/analysis/model/origins.h"

#include <jansson.h>

struct tally {
    GHashTable *by_origin;
};

enum tally_order {
    /* The calls are launches, and the site with the most comes first. */
    TALLY_LAUNCHES,
    TALLY_BY_TIME,
    TALLY_BY_BYTES,
};

/* A call without an origin is left out. */
void tally_add(struct tally *tally, struct origin *origin, double ns, double bytes);
void tally_merge(struct tally *tally, const struct tally *other);
void tally_free(struct tally *tally);
/* An array of sites, as in the report. */
json_t *tally_sites(const struct tally *tally, enum tally_order order);
