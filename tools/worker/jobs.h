/* The slow work that a worker's child does on one entry. A job is the body of a file in pending/. */
#pragma once

#include "recipe/key.h"
#include "tools/worker/build_context.h"

/* Does the job, and uploads the entry. Returns why the entry did not get its binary, if it was to get one. */
enum reason jobs_run(struct digest key, struct span job, struct build_context *context);
/* Whether an entry can be hit already, and a binary would take compiling many kernels that nobody launched.
 */
bool jobs_is_large(struct digest key);

/* Computes a recipe's key as things are now, and compares it. */
bool jobs_key_holds(struct key *key, struct digest wanted, const struct recipe *recipe,
                    const struct targets *targets);
/* Seals, stores and uploads an entry, and keeps the cache within its limit. What the key's entry carried so
 * far stays in it. */
bool jobs_store(struct buffer *entry, struct digest key, const struct quirks *quirks);
/* Tells the journal why there is no entry. One that has carried files still hits: it is marked, so that no
 * run asks again for a binary that cannot be had. */
void jobs_note_failure(struct digest key, struct span job, enum reason failure);
