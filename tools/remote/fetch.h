/* Gets an entry for an application that waits, or waits for the node that builds it, or takes the lease. */
#pragma once

#include "base/digest.h"

/* How many fetches may hold a lease or wait for one. */
#define FETCH_MAX_LINGERING 64

/* As service_fetch. */
void fetch_serve(int client, struct digest key, bool lease);
