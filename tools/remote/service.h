/* What the worker does for CLSHIM_REMOTE. Each function runs in a child of the worker, and may block. */
#pragma once

#include "base/digest.h"

/* Once, in the worker itself, before any of the others: what all its children must agree on. */
void service_start(void);
/* Answers a WORKER_FETCH on the blocking socket `client`, as store/remote.h describes. */
void service_fetch(int client, struct digest key, bool lease);
/* Uploads our own entry for the key, unless the remote is off or read-only, then gives up the lease. */
void service_upload(struct digest key);
void service_abandon(struct digest key);
