/* Watches a session's connection to lttng-relayd.
 *
 * When the relay's disk is full or the relay ends, LTTng drops the connection and tells nobody. Its buffers
 * are then never emptied again, and a lossless application waits for them. */
#pragma once

#include <stdbool.h>

struct relay;

/* Call these before and after LTTng connects, while no other session does: the new connection is the
 * session's. */
struct relay *relay_watch(const char *url);
void relay_find_connection(struct relay *relay);
/* Looks at most once a second. False if the connection was never found. */
bool relay_is_lost(struct relay *relay);
void relay_free(struct relay *relay);
