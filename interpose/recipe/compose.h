/* Puts entries together in memory, for the shim and for the worker alike, and notes why one could not be.
 *
 * An entry holds only what we saw being made: by a compile that began with compose_begin, in a program object
 * that had no earlier build or compile. */
#pragma once

#include "recipe/key.h"

/* Set the first three, and zero the rest. */
struct compile {
    const struct recipe *recipe;
    struct key *key;
    const struct targets *targets;
    struct digest salt; /* to give the driver; see recipe/salt.h */

    /* The back end's. */
    bool has_begun;
    struct claim turn;
    struct buffer folders;
};

/* What the worker has to add to its entry. */
enum job_kind compose_job(const struct compile *compile);
/* Call just before the driver compiles: starts the watch on the headers, and chooses the salt. Returns the
 * reason, if there is one, why the result must not be stored. */
enum reason compose_begin(struct compile *compile, bool is_stored);
/* Starts an entry for the program that the compile made: all but its binaries. */
bool compose_start(struct buffer *entry, cl_program program, const struct compile *compile, uint64_t build_ns,
                   struct span application);
/* Also for a compile that never began. */
void compose_end(struct compile *compile, bool has_failed);

/* Appends the RECORD_ANSWERS of a program that was just built. */
bool compose_answers(struct buffer *fields, cl_program program, const struct recipe *recipe,
                     const struct targets *targets);
/* Starts an entry with what another one's body says about the build, without its binaries and files. */
void compose_restart(struct buffer *entry, struct span body);
/* The same, as a record that the driver refuses the binary. */
void compose_refusal(struct buffer *entry, struct span body);
/* Proves the binaries that were just added. If the driver refuses them, the entry becomes a record of that,
 * so that the next run does not try again. False if nothing could be learnt. */
bool compose_prove(struct buffer *entry, const struct compile *compile);
/* Tells the log and the journal why the entry of a miss was not stored. */
void compose_note_failure(struct span manifest, struct span application, enum reason reason);
/* Whether this driver was found to refuse even the simplest of its own binaries. */
bool compose_driver_refuses(const struct key *key, const struct targets *targets);
