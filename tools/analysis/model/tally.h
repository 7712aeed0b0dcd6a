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
    /* The same, by the larger of host and device time. */
    TALLY_LAUNCHES_BY_TIME,
    TALLY_BY_TIME,
    TALLY_BY_ANY_TIME,
    TALLY_BY_BYTES,
};

/* A call without an origin is left out. */
void tally_add(struct tally *tally, struct origin *origin, double ns, double bytes);
/* The device time of one of those calls, and later that of each call that got none, if it is above 0. */
void tally_add_run(struct tally *tally, struct origin *origin, double ns);
void tally_estimate_untimed(struct tally *tally, double ns);
void tally_merge(struct tally *tally, const struct tally *other);
void tally_free(struct tally *tally);
/* An array of sites, as in the report. */
json_t *tally_sites(const struct tally *tally, enum tally_order order);
/* Where one call came from: several sites, the likeliest first, if its origin has several. */
json_t *tally_sites_of_call(struct origin *origin, enum tally_order order);
