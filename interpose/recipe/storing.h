/* In the application's process, entries and the worker's jobs are written only through here. */
#pragma once

#include "base/reasons.h"
#include "recipe/record.h"
#include "store/fields.h"

/* Whether this process may write entries: to the folder, through the worker, or to the remote. Ask first. */
bool storing_is_allowed(void);
/* Stores a sealed entry, and keeps the cache within its limit. */
bool storing_write(struct span entry);
/* As remote_fetch, and keeps the entry in the folder if that is allowed. */
bool storing_fetch(struct digest key, bool lease, struct buffer *entry);

/* Leaves a job for the entry with this body, in place of any other for its key. A job is a file in the cache
 * folder, so it outlives its process and its container. It holds the headers that the `manifest`, which may
 * be absent, names. Returns REASON_NO_WORKER if only `clshim wait` will get to it. */
enum reason storing_queue(enum job_kind kind, struct span body, const char *driver, struct span manifest);
/* Does nothing without a remote to upload to, or if our worker has a job for the key: each ends with an
 * upload. */
void storing_queue_upload(struct span body, const char *driver);
