/* What passes between an application and the helpers that compile ahead for it. See docs/ahead.md.
 *
 * A guess is an entry that waits in tmp/ until an application takes it. So an unused one is never uploaded or
 * exported, and evicts nothing. While a helper builds it, the file is locked and holds the expected time. */
#pragma once

#include "base/digest.h"

/* The details of a WORKER_AHEAD, whose key is that of one of the application's builds. Without details, it
 * asks for the end of all guessing, and the worker closes the connection once the helpers are gone. */
enum guess_tag {
    GUESS_KEY = 1,
    GUESS_REQUEST, /* see runs_request_of */
    /* The rest only for a miss. */
    GUESS_RUN,
    GUESS_SOURCE, /* see runs_source_of */
    GUESS_MANIFEST,
    GUESS_OPTIONS,
    GUESS_HEADERS, /* the embedded ones, unless they are too large */
    GUESS_DRIVER,
    GUESS_DIRECTORY,
    GUESS_APPLICATION,
    GUESS_GPU, /* the device's name, if each context holds much of its memory */
};
#define GUESS_MAX_DETAILS ((size_t)128 << 10)

enum guess_state {
    GUESS_ABSENT,
    GUESS_LATE, /* its helper has not finished in time */
    GUESS_TAKEN,
};

bool guess_exists(struct digest key);
/* Moves a guess into an empty buffer. If it is being built and `may_wait`, waits as long as compiling it
 * should take, which is at least `least_ns`. */
enum guess_state guess_take(struct digest key, bool may_wait, uint64_t least_ns, struct buffer *entry);

/* For a helper. Returns the lock, or -1 if someone else has made the guess or is making it. */
int guess_begin(struct digest key, uint64_t expected_ns);
/* Takes a sealed entry, or an empty span if there is none. Returns whether the guess is there now. */
bool guess_end(struct digest key, int lock, struct span entry);
void guess_remove(struct digest key);
