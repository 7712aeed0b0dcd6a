/* A build's key: the digest of a manifest of everything that its result depends on, and of nothing else that
 * is particular to a machine, a user or a working directory. */
#pragma once

#include "driver/unlisted.h"
#include "recipe/omissions.h"
#include "recipe/targets.h"
#include "scan/scan.h"

/* It may be moved, but not copied. */
struct key {
    struct digest digest;
    struct buffer manifest;
    struct scan_result scan;
    const struct device_driver *driver;

    /* Private. */
    struct omissions omissions;
    struct buffer tried;
    struct watch *watch;
    bool watch_failed;
    /* Only for an unknown driver. */
    bool has_unknown_driver;
    bool is_counted;
    uint64_t libraries;
    struct unlisted_count count;
};

/* `input_keys` holds the keys of a link's inputs, in order. Returns the reason, if there is one, why the
 * result cannot be known from the inputs. Free the key in either case. */
enum reason key_compute(struct key *key, const struct recipe *recipe, struct span input_keys,
                        const struct targets *targets);
/* For a link that is compiled with its inputs: makes its stamp and its watch cover an input's headers. */
void key_add_input(struct key *key, const struct key *input);
/* Whether the build may read a header file. */
bool key_has_files(const struct key *key);
/* The manifest with nothing left out, and so with the real paths of the headers. */
struct span key_literal(const struct key *key);

/* Whether an entry that was found under the key may answer this build. If not, the key has become a stricter
 * one, to be looked up in its turn. See recipe/omissions.h. */
bool key_fits(struct key *key, struct span body);
/* Whether the key is `wanted`, or has now become it by being stricter. */
bool key_matches(struct key *key, struct digest wanted);

/* Call before the compile whose result is to be stored. It holds two file descriptors until key_free. */
void key_watch(struct key *key);
/* Whether each look-up of a header would have ended the same way at any time since key_watch. */
bool key_undisturbed(const struct key *key);
/* After the build: the reason, if there is one, why its result may not be what the key describes. Call it
 * before any other key_compute, whose scan would look like the compiler's reading of the headers. */
enum reason key_check(struct key *key, const struct recipe *recipe, const struct targets *targets);
/* Whether there is no such reason. */
bool key_still_holds(const struct key *key, const struct recipe *recipe, const struct targets *targets);
void key_free(struct key *key);
