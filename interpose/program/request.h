/* What one build asks for, as a recipe and a key, and what the cache has made of that so far. */
#pragma once

#include "program/call.h"
#include "program/program.h"
#include "recipe/compose.h"

struct request {
    const cl_icd_dispatch *next;
    uint64_t started;
    uint64_t number;        /* equal for equal sources and options, so that a trace can tell repeats */
    uint64_t source_number; /* the same for the source or binary alone; 0 without one */
    bool needs_compiler;    /* false for a program that the application made from a finished binary */
    struct recipe recipe;
    struct targets targets;
    unsigned depth;        /* of the links inside links */
    unsigned lost_objects; /* program_count_lost_objects, before a link looked at its inputs */
    struct key key;
    bool has_key;

    /* Why it is not a hit. The reason's row says whether that makes it a miss or a bypass. */
    enum reason reason;
    struct program_result result;

    /* Set by cache.c. */
    bool from_memory;       /* this process knew the entry, so the build does not touch the disk */
    bool guessed;           /* a helper compiled it ahead, so what looks like a hit counts as a miss */
    struct claim claim;     /* the right to compile this key, among those who share the folder */
    bool leased;            /* the same, among those who share the remote */
    enum reason not_stored; /* why a miss that should have been stored was not */
    bool risks_setback;     /* it is a miss with a new salt; see store/setbacks.h */
    uint64_t recorded_ns;   /* on a hit, what the build took when its entry was made */

    struct compile compile;
    uint64_t looked_up;           /* by own_cache_now */
    struct recent_entry *awaited; /* an entry without a binary, whose salt the driver gets */

    /* What the recipe borrows. */
    struct buffer text, options, constants, headers, inputs, input_keys;
};

/* Fills a zeroed request with the recipe and its key, or with the reason to bypass the cache. A link's turn
 * has no program. */
void request_prepare(struct request *request, const cl_icd_dispatch *next, const struct program_turn *turn,
                     const struct build_call *call);
/* For a build whose result will not be what its key says: makes it a bypass, and no input of a cached link.
 */
void request_drop_key(struct request *request, enum reason reason);
/* If the key is a draft, waits for the driver's digest and puts the whole key in its place, or else the
 * reason why there is none. */
void request_settle_key(struct request *request);
/* After success: adds to the result what a later link needs to take it as an input. */
void request_keep_object(struct request *request);
void request_free(struct request *request);
/* From now on every build is a bypass, for this reason. */
void request_stop_caching(enum reason reason);
