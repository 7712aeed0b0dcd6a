/* Gets an entry for an application that waits, or waits for the node that builds it, or takes the lease. */
#pragma once

#include "base/digest.h"

/* How many fetches may hold a lease or wait for one. The worker must allow more children than this, or the
 * uploads that end their leases could not start. */
#define FETCH_MAX_LINGERING 64

/* Answers a WORKER_FETCH on the blocking socket `client`, as jobs/remote.h describes. If it took the lease
 * it then stays to renew it, until the key is uploaded or abandoned: other requests must not wait for it. */
void fetch_serve(int client, struct digest key, bool lease);
