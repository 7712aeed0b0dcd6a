/* Adds the application's processes to a session as they come, and knows which of them are not recorded.
 *
 * LTTng can choose processes by ID at no cost per event, but does not follow their children. So each process
 * calls here at its first OpenCL call, and waits for the answer: trace/daemon.h is its side. */
#pragma once

#include "tools/analysis/read/logbook.h"
#include "tools/session/sessiond.h"

struct admission;

/* When a process started, in clock ticks since boot; 0 if it has ended. */
uint64_t admission_start_of(int32_t pid);
/* The socket's path, to g_free. */
char *admission_path(const struct sessiond *daemon);
/* Starts to listen. Prints why it fails. The arguments are kept, not copied. */
struct admission *admission_open(const struct sessiond *daemon, const char *session);
/* Is readable when a process calls. */
int admission_descriptor(const struct admission *admission);
/* Answers those whose turn it is. Call it several times a second, whether or not a process calls. */
void admission_serve(struct admission *admission);
/* The session has stopped, which is the one reason for all that is missing from now on. */
void admission_stop(struct admission *admission);
/* Counts the processes that are not recorded whole in `logbook`, fills its `exits`, and returns how many came
 * in all. */
unsigned admission_close(struct admission *admission, struct logbook *logbook);
