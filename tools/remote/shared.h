/* The state of the remote, in memory that a worker shares with its children. */
#pragma once

#include "base/digest.h"

#include <stdatomic.h>

#define SHARED_LEASES 256

struct shared {
    uint64_t holder;                 /* the name on this worker's leases */
    atomic_bool off;                 /* the server or the key failed: fetch no more */
    atomic_bool uploads_off;         /* the server failed: leave uploads to the retries */
    atomic_bool renewals_off;        /* the server did not renew an entry */
    atomic_bool waiting_off;         /* a lease was waited for in vain */
    atomic_bool finishing;           /* the application is exiting, or gone */
    atomic_uint lingering;           /* fetches that hold a lease or wait for one */
    atomic_uint uploading;           /* first attempts that are under way */
    atomic_uint_least64_t failed_at; /* when the server last failed */
    atomic_uint_least64_t lost;      /* nanoseconds that a slow server has cost */
    atomic_uint_least64_t wasted;    /* bytes of entries that were refused */
    atomic_uint_least64_t leases[SHARED_LEASES];
};

extern struct shared *shared;

/* Before the first fork. */
void shared_start(void);

/* The keys whose lease this worker holds. Adding fails if the table is full; removing, if it was not held. */
bool shared_add_lease(struct digest key);
bool shared_has_lease(struct digest key);
bool shared_remove_lease(struct digest key);
