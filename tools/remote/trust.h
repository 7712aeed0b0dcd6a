/* Which authorities may vouch for a server: those that the usual variables name, else the host's.
 *
 * The places that were compiled into libcurl are no use, since it may have been built for another
 * distribution. */
#pragma once

#include <stddef.h>

/* Either may be NULL. The texts are never freed. */
struct authorities {
    const char *file;
    const char *folder; /* of certificates that are named by their hashes */
};

/* A server is believed if any of these vouches for it. They are tried in turn, since the first nearly always
 * does, and reading them all could take longer than all the rest of a fetch. */
struct trust {
    struct authorities choices[4];
    size_t count; /* at least 1 */
};

/* `variable` is NULL, or one more that may name a file. */
struct trust trust_find(const char *variable);
/* The file of the host's own authorities, or NULL. */
const char *trust_host_bundle(void);
