/* What an application's process hands on: jobs to the worker, and entries to and from the remote. */
#pragma once

#include "base/reasons.h"
#include "recipe/record.h"
#include "store/fields.h"

/* Whether the settings have entries stored. */
bool storing_is_wanted(void);
/* Whether this process may write entries: to the folder, through the worker, or to the remote. Ask first. */
bool storing_is_allowed(void);
/* The same, before a compile. If the first call finds the folder full or read-only, storing stays off for
 * good, so that code which is in memory without a salt never gets there. */
bool storing_try_folder(void);
/* As remote_fetch, and keeps the entry in the folder if that is allowed. */
bool storing_fetch(struct digest key, bool lease, struct buffer *entry);
/* Has an entry uploaded soon. Unlike remote_publish, it suits one that may grow again in a moment. */
void storing_offer(struct digest key);

/* Leaves a job for the entry with this body, if the entry needs one, and wakes the worker if it is due. A job
 * is a file in the cache folder, so it outlives its process and its container. It holds the headers that the
 * `manifest`, which may be absent, names. Returns REASON_NO_WORKER if only `clshim wait` will get to it. */
enum reason storing_queue(enum job_kind kind, struct span body, const char *driver, struct span manifest);
