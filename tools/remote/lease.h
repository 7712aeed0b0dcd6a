/* The fleet's right to build one key: a value on the server that expires unless its holder renews it.
 *
 * It only saves work, so a race costs a second compile and nothing else. Each renewal is authenticated and
 * differs from the last, so neither a stale value nor a server that invents one keeps anybody waiting. */
#pragma once

#include "tools/remote/envelope.h"
#include "tools/remote/server.h"

#define LEASE_LIFETIME (5 * SECOND)
#define LEASE_RENEWAL SECOND
/* No lease is renewed, or waited for, longer than this. */
#define LEASE_LONGEST (100 * SECOND)

struct lease {
    struct server *server;
    const struct secret *secret;
    struct digest key;
    uint64_t holder; /* who we are */
};

enum lease_wait {
    LEASE_FREE,        /* released or expired */
    LEASE_UNRELIABLE,  /* forged, stale, or held past the deadline */
    LEASE_SERVER_DOWN, /* the server has the problem */
};

/* SERVER_ABSENT if someone else has it. */
enum server_result lease_take(const struct lease *lease);
/* SERVER_ABSENT if it is no longer ours. */
enum server_result lease_renew(const struct lease *lease);
enum server_result lease_release(const struct lease *lease);
/* Waits while its present holder, if any, is another and at work. */
enum lease_wait lease_await(const struct lease *lease, uint64_t deadline, uint64_t allowance);
