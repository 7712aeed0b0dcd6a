/* Judges one scenario on one device: runs it alone and under the shim, and after a difference finds out whose
 * it is and which setting avoids it. */
#pragma once

#include "tools/selftest/runs.h"

enum trial_verdict {
    TRIAL_SAME,
    TRIAL_DIFFERS,
    TRIAL_UNSTABLE, /* the only differences are where the driver alone differs from itself */
    TRIAL_SKIPPED,  /* the driver alone cannot run it */
};

/* The JSON values are described in docs/self-test.md. Each is NULL where it does not apply. */
struct trial {
    enum trial_verdict verdict;
    json_t *evidence;    /* the step behind any verdict but TRIAL_SAME */
    json_t *warm;        /* the warm run's counts, if it agreed */
    json_t *early;       /* the early run's, if there was one and it agreed */
    bool recurs;         /* the difference showed again in a second try */
    const char *setting; /* "NAME=value" that avoids it */
};

struct trial_request {
    const struct scenario *scenario;
    unsigned device;
    uint64_t timeout;       /* for each process, in nanoseconds; 0 to choose one */
    const char *known_cure; /* a setting that this device needs anyway, or NULL */
    void (*announce)(const char *scenario, const char *activity);
};

/* The user's timeout or, for 0, the default. */
uint64_t trial_patience(uint64_t timeout);

struct trial trial_run(const struct trial_request *request);
