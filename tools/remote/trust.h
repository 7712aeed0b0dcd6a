/* Which authorities may vouch for a server: those that the usual variables name, else the host's.
 *
 * The places that were compiled into libcurl are no use, since it may have been built for another
 * distribution. */
#pragma once

#include <stddef.h>

/* A server is believed if the folder, together with any one of the files, vouches for it. */
struct trust {
    const char *folder;   /* of certificates that are named by their hashes, or NULL */
    const char *files[3]; /* to try in turn; NULL stands for none */
    size_t count;         /* at least 1 */
};

/* `file` is NULL, or one more beside those of the variables. The texts are never freed. */
struct trust trust_find(const char *file);
