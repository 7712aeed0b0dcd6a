/* The requests that one child of the worker makes for one key. A failure that it meets holds for the other
 * children too. */
#pragma once

#include "tools/remote/lease.h"

struct errand {
    struct digest key;
    struct secret secret;
    struct envelope_name name;
    struct server server;
    struct lease lease;
    struct buffer notes; /* lines for the log */
};

/* False without a remote or a usable secret. End the errand either way. */
bool errand_begin(struct errand *errand, struct digest key);
/* Logs the notes that are left. */
void errand_end(struct errand *errand);

/* No child fetches again, and unless the server only throttles, uploads are left to the retries. The first
 * child to say so notes the problem. */
void errand_turn_off(struct errand *errand, enum server_result result, const char *problem);
bool errand_may_write(void);
/* After a failed write, uploads are left to the retries. Fetching goes on. */
void errand_note_write(struct errand *errand, enum server_result result);
