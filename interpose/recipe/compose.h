/* Puts entries together in memory, for the shim and for the worker alike, and notes why one could not be. */
#pragma once

#include "recipe/key.h"

/* Starts an entry for a program that was just built: all but its binaries. */
bool compose_start(struct buffer *entry, cl_program program, const struct recipe *recipe,
                   const struct key *key, const struct targets *targets, uint64_t build_ns,
                   const char *application);
/* Starts an entry with what another one's body says about the build, without its binaries. */
void compose_restart(struct buffer *entry, struct span body);
/* Proves the binaries that were just added. If the driver refuses them, the entry becomes a record of that,
 * so that the next run does not try again. False if nothing could be learnt. */
bool compose_prove(struct buffer *entry, const struct recipe *recipe, const struct key *key,
                   const struct targets *targets);
/* Tells the log and the journal why the entry of a miss was not stored. */
void compose_note_failure(struct span manifest, struct span application, enum reason reason);
/* Whether this driver was found to refuse even the simplest of its own binaries. */
bool compose_driver_refuses(const struct key *key, const struct targets *targets);
