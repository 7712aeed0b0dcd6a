/* Gets entries to the server. An entry stays in the outbox (jobs/outbox.h) until the server has it, so an
 * upload that fails or is cut off is made again, by this worker or a later one. */
#pragma once

#include "base/digest.h"

/* The number of a WORKER_UPLOAD that stands for upload_retry. */
#define UPLOAD_RETRY 1

/* Uploads our own entry for the key, unless the remote is off or read-only. Then gives up any lease. */
void upload_entry(struct digest key);
/* Only gives up the lease. */
void upload_abandon(struct digest key);

/* For the worker's loop, while no upload is under way. If so, have a child call upload_retry. */
bool upload_retry_is_due(void);
void upload_retry(void);
/* For commands: retries now, whatever the pause, and returns how many entries still wait. */
size_t upload_flush(uint64_t deadline);
