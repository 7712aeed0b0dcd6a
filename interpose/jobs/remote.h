/* The application's side of CLSHIM_REMOTE. The worker does the networking and the authentication.
 *
 * To WORKER_FETCH the worker sends REMOTE_WAITING at least every REMOTE_HEARTBEAT while it has good reason to
 * go on (another node holds the lease, or bytes are arriving), and then one of the other three bytes. The
 * rest of the stream is the entry after REMOTE_FOUND, and otherwise lines for the log, which the worker
 * cannot write to the application's stderr itself. */
#pragma once

#include "base/clock.h"
#include "base/digest.h"

#define REMOTE_WAITING 'w'
#define REMOTE_FOUND 'f'
#define REMOTE_ABSENT 'a'
#define REMOTE_DOWN 'd'
#define REMOTE_HEARTBEAT (500 * MILLISECOND)

/* Whether a server and a key file are set, and the server has not failed this process. */
bool remote_is_on(void);
/* Also true after a failure, since uploads are retried. */
bool remote_takes_uploads(void);
/* At the first OpenCL call. Starts the worker, so that it loads its libraries while the driver does. */
void remote_prepare(void);
/* Fills an empty buffer with the key's verified entry. With `lease`, a miss may leave this process with the
 * fleet's right to build the key: follow it with remote_publish or remote_abandon. */
bool remote_fetch(struct digest key, bool lease, struct buffer *entry);
/* Has the worker upload our own entry for the key, and give up the lease. */
void remote_publish(struct digest key);
void remote_abandon(struct digest key);
/* After a hit in a folder. If the entry is our own and the server is not known to have it, it is uploaded. */
void remote_note_hit(struct digest key);

/* Logs each line as a note of the remote. */
void remote_log(struct span lines);
