/* The application's side of the worker: `clshim worker`, which does all that is slow or risky.
 *
 * A process starts its worker at its first request, and the worker lives until that process has exited and
 * the work is done. Each request is a connection to an abstract socket, so the application keeps no
 * descriptor. The client sends one message of fields and shuts its side down; the worker closes the
 * connection when it has answered. Both sides check who the other is. */
#pragma once

#include "base/clock.h"
#include "store/fields.h"

#include <sys/types.h>

#define WORKER_PROTOCOL "1"
#define WORKER_NAME_SIZE 64
/* A job for which the socket's backlog has no room is left in this folder of the cache. The file holds the
 * message, and its name begins with the socket's. */
#define WORKER_OVERFLOW "overflow"
/* How long those who wait for a worker anyway wait for room in its backlog. */
#define WORKER_BACKLOG_PATIENCE (10 * SECOND)

enum worker_request {
    WORKER_LATE_BINARY = 1, /* finish the key's pending entry, or improve its entry with a shape */
    WORKER_NATIVE,          /* add machine code to the key's entry */
    WORKER_PRUNE,
    WORKER_FETCH,   /* see jobs/remote.h */
    WORKER_UPLOAD,  /* likewise */
    WORKER_ABANDON, /* likewise */
    WORKER_FLUSH,   /* do everything now, then close the connection */
    WORKER_EXIT,    /* the same, from the application as it exits */
};

enum worker_tag {
    WORKER_TAG_REQUEST = 1,
    WORKER_TAG_KEY,
    WORKER_TAG_NUMBER,
    WORKER_TAG_DRIVER,
    WORKER_TAG_DIRECTORY,
};

struct worker_message {
    enum worker_request request;
    struct digest key;
    uint64_t number;       /* a shape, or whether a fetch wants the lease */
    const char *driver;    /* the library to build with, or NULL */
    const char *directory; /* where to build, or NULL */
};

/* Whether the command is where the library expects it. */
bool worker_is_installed(void);
/* Sends a request without waiting. False if there is no worker to be had. */
bool worker_tell(const struct worker_message *message);
/* The same, but returns the connection, to read the answer from and close; -1 on failure. */
int worker_ask(const struct worker_message *message);
/* Whether a connection has something to read, or was closed, within `patience` nanoseconds. */
bool worker_await(int fd, uint64_t patience);
/* With CLSHIM_STORE=sync, has this process's worker do its work now, and waits. Otherwise the worker begins
 * when the process is gone: its start would slow down the driver's own exit. */
void worker_finish(void);

/* How the socket names of all workers for our cache folder begin. */
void worker_name_prefix(char prefix[WORKER_NAME_SIZE]);
/* Asks the worker of that name, which must run as us or as `user`. If its backlog is still full at
 * `deadline`, it fails with EAGAIN. */
int worker_ask_named(const char *name, uid_t user, enum worker_request request, uint64_t deadline);
