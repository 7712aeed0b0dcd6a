/* The user's LTTng session daemon, driven through the `lttng` command. Every call has a time limit.
 *
 * Any number of `clshim trace` may share one daemon. The first starts it if there is none, and the one that
 * ends the last session stops it, but only if clshim started it. */
#pragma once

#include <stdbool.h>

struct sessiond {
    char *home;    /* LTTNG_HOME for the daemon and for applications; NULL for root's daemon */
    char *rundir;  /* its sockets, and our lock */
    char *scratch; /* this recording's own folder */
    int version;   /* of lttng-tools: 213 for 2.13 */
};

enum sessiond_outcome {
    SESSIOND_SUCCEEDED,
    SESSIOND_FAILED,
    SESSIOND_TIMED_OUT,
};

/* These print why they fail. */
bool sessiond_locate(struct sessiond *daemon);
/* Runs `lttng create`, after starting the daemon if need be. */
bool sessiond_create_session(const struct sessiond *daemon, const char *name, const char *destination);
/* Keeps every other `clshim trace` from creating a session, until the result is closed. -1 on failure. */
int sessiond_lock(const struct sessiond *daemon);
/* Runs `lttng` with arguments that end in NULL. `warnings`, unless NULL, gets its stderr, to g_free. */
enum sessiond_outcome sessiond_command(const struct sessiond *daemon, unsigned seconds, char **warnings, ...)
    __attribute__((sentinel));
/* The XML of `lttng list -u`, to g_free; NULL or empty on failure. */
char *sessiond_list_applications(const struct sessiond *daemon);

/* Stops the daemon if it is ours and idle, and removes the scratch folder. */
void sessiond_leave(const struct sessiond *daemon);
void sessiond_free(struct sessiond *daemon);

/* For a command that has no reason to be slow. */
#define SESSIOND_SECONDS 30
