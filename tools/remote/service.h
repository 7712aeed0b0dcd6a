/* What the worker does for CLSHIM_REMOTE. Each function runs in a child of the worker, and may block. */
#pragma once

#include "tools/remote/fetch.h"

/* The worker must allow more children than this, or the uploads that end their leases could not start. */
#define SERVICE_MAX_LINGERING FETCH_MAX_LINGERING

/* Once, in the worker itself, before any of the others: what all its children must agree on. */
void service_start(void);
/* In the worker itself, when the application is exiting or gone: its leases are renewed no longer. */
void service_finish(void);

/* Answers a WORKER_FETCH on the blocking socket `client`, as jobs/remote.h describes. If it took the lease
 * it then stays to renew it, until the key is uploaded or abandoned: other requests must not wait for it. */
void service_fetch(int client, struct digest key, bool lease);
/* Uploads our own entry for the key, unless the remote is off or read-only, then gives up the lease. */
void service_upload(struct digest key);
void service_abandon(struct digest key);
