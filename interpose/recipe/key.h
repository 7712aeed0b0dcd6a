/* A build's key: the digest of a manifest of everything that its result depends on, and of nothing that is
 * particular to a machine, a user or a working directory. */
#pragma once

#include "recipe/recipe.h"
#include "recipe/targets.h"
#include "scan/scan.h"

struct key {
    struct digest digest;
    struct buffer manifest;
    struct scan_result scan;
    const struct device_driver *driver;
};

/* `input_keys` holds the keys of a link's inputs, in order. Returns the reason, if there is one, why the
 * result cannot be known from the inputs. Free the key in either case. */
enum reason key_compute(struct key *key, const struct recipe *recipe, struct span input_keys,
                        const struct targets *targets);
/* After the build: whether no input has been touched since key_compute. */
bool key_still_holds(const struct key *key, const struct recipe *recipe, const struct targets *targets);
void key_free(struct key *key);
