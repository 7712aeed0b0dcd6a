/* What became of a build, and why. The reasons are the rows of reasons.def. */
#pragma once

#include "base/bytes.h"

enum outcome {
    OUTCOME_HIT,
    OUTCOME_MISS,   /* the driver compiled, and the result is stored */
    OUTCOME_BYPASS, /* the driver compiled, and nothing is stored */
    OUTCOME_ERROR,  /* the build failed */
    OUTCOME_COUNT,
};

/* Zero is no reason, so a function that returns one is checked with `if (reason)`. */
enum reason {
    REASON_NONE,
#define REASON(value, name, outcome, explanation, remedy) REASON_##value,
#include "base/reasons.def"
#undef REASON
    REASON_COUNT,
};

struct reason_row {
    const char *name;
    enum outcome outcome; /* of a build that succeeds for this reason */
    const char *explanation;
    const char *remedy;
};

/* The row of REASON_NONE is a hit, with empty texts. */
const struct reason_row *reason_row(enum reason reason);
/* REASON_NONE for a name that this version does not know. */
enum reason reason_named(struct span name);

const char *outcome_name(enum outcome outcome);
/* OUTCOME_COUNT for a name that this version does not know. */
enum outcome outcome_named(struct span name);
