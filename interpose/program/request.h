/* One call to build, compile or link, on its way through the cache: prepared, looked up, stored and reported.
 */
#pragma once

#include "program/build.h"
#include "program/internal.h"
#include "recipe/key.h"
#include "store/claim.h"

struct attempt {
    const cl_icd_dispatch *next;
    uint64_t started;
    struct recipe recipe;
    struct targets targets;
    struct key key;
    bool keyed;
    unsigned depth; /* of the links inside links */
    uint64_t request;

    /* Why the cache is not used at all, or else why it missed. */
    enum reason bypass;
    enum reason miss;
    bool from_memory; /* nothing of this attempt may touch the disk */
    bool leased;
    struct claim claim;
    uint64_t recorded_ns; /* what the build took when its entry was made */

    struct program_result result;

    /* What the recipe borrows. */
    struct buffer text, options, constants, headers, inputs, input_keys;
};

/* Starts a zeroed attempt: gathers the recipe and computes the key, or sets `bypass`. `program` is NULL for a
 * link, and `obstacle` is a reason that the caller already has. */
void attempt_prepare(struct attempt *attempt, const cl_icd_dispatch *next, struct program *program,
                     const struct build_call *call, enum reason obstacle);
/* After success: lets a later link take the result as an input. */
void attempt_keep_object(struct attempt *attempt);
/* Counts, logs, journals and traces it. */
void attempt_report(const struct attempt *attempt, cl_int status, bool hit);
void attempt_free(struct attempt *attempt);
