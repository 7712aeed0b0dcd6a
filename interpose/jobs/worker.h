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

#define WORKER_PROTOCOL "2"
#define WORKER_NAME_SIZE 64
/* How long those who wait for a worker anyway wait for room in its backlog. */
#define WORKER_BACKLOG_PATIENCE (10 * SECOND)

enum worker_request {
    WORKER_START = 1, /* nothing else */
    WORKER_JOBS,      /* there is a new job in the cache folder */
    WORKER_PRUNE,
    WORKER_FETCH,   /* see jobs/remote.h */
    WORKER_UPLOAD,  /* likewise */
    WORKER_ABANDON, /* likewise */
    WORKER_FLUSH,   /* do now what the number, an `enum wait_scope`, asks for; then close the connection */
    WORKER_AHEAD,   /* see jobs/guess.h */
};

/* Who waits for the worker. Each asks for all that the one before it does. */
enum wait_scope {
    WAIT_NONE,
    WAIT_CONTAINER, /* an exit that ends its container: machine code and uploads */
    WAIT_SYNC,      /* an exit with CLSHIM_STORE=sync: its programs' binaries too */
    WAIT_ALL,       /* `clshim wait` */
};

enum worker_tag {
    WORKER_TAG_REQUEST = 1,
    WORKER_TAG_KEY,
    WORKER_TAG_NUMBER,
    WORKER_TAG_DETAILS,
};

struct worker_message {
    enum worker_request request;
    struct digest key;
    uint64_t number; /* a scope, or whether a fetch wants the lease */
    struct span details;
};

/* Never 0. Processes with the same number have the same machine, files and variables, as far as a build and
 * its upload go. So their workers can do each other's jobs. */
uint64_t worker_environment_id(void);
/* Whether the command is where the library expects it. */
bool worker_is_installed(void);
bool worker_was_started(void);
/* Sends a request without waiting. False if there is no worker to be had; a busy one may miss it. */
bool worker_tell(const struct worker_message *message);
/* The same, but returns the connection, to read the answer from and close; -1 on failure. */
int worker_ask(const struct worker_message *message);
/* Whether a connection has something to read, or was closed, within `patience` nanoseconds. */
bool worker_await(int fd, uint64_t patience);
/* There is work that the end of a container must not cut off. */
void worker_stay_in_container(void);
/* At exit. With CLSHIM_STORE=sync, or for such work, has this process's worker do it now, and waits.
 * Otherwise the worker begins when the process is gone: its start would slow down the driver's own exit. */
void worker_finish(void);

/* How the socket names of all workers for our cache folder begin. */
void worker_name_prefix(char prefix[WORKER_NAME_SIZE]);
/* Asks the worker of that name to flush. It must run as us or as `user`. If its backlog is still full at
 * `deadline`, it fails with EAGAIN. */
int worker_flush_named(const char *name, uid_t user, enum wait_scope scope, uint64_t deadline);
