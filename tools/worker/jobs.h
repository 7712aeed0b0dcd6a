/* The slow work that a worker's child does on one entry. A job is the body of a file in pending/. */
#pragma once

#include "recipe/state.h"
#include "tools/worker/build_context.h"

/* Whether the job is to be done now, given who waits for it. */
enum entry_work jobs_next(struct digest key, struct span job, enum wait_scope scope);
/* Does the job, and uploads the entry. Returns why the entry did not get its binary, if it was to get one. */
enum reason jobs_run(struct digest key, struct span job, struct build_context *context);
/* Tells the journal why there is no entry. One that has carried files still hits: it is marked, so that no
 * run asks again for a binary that cannot be had. */
void jobs_note_failure(struct digest key, struct span job, enum reason failure);
