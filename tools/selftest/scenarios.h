/* What the self-test does on a device: a few calls for each thing that has gone wrong on a real driver. */
#pragma once

struct scenario {
    const char *name;
    const char *checks; /* in words, for the user */
    void (*run)(void);  /* inside probe_run */
};

/* Ends in a row without a name. */
extern const struct scenario scenarios[];

/* In any case, and with spaces or underscores for hyphens. NULL if there is none. */
const struct scenario *scenarios_find(const char *name);
