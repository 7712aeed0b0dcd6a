/* Gives each range the device time of what was enqueued inside it, which often runs after the range has
 * ended. A scope stands for the commands of one variant or kind of transfer inside one set of ranges. */
#pragma once

#include "tools/analysis/model/operation.h"
#include "tools/analysis/read/playback.h"

GHashTable *scopes_new(void);
/* Counts a command. Returns its scope, or NULL if it is in no range. */
struct scope *scopes_enter(GHashTable *scopes, struct operations *ranges, const struct command *command,
                           struct operation *subject);
void scopes_add_run(struct scope *scope, double ns);
/* Sets `enqueued_ns` in the ranges' rows. */
void scopes_conclude(GHashTable *scopes);
