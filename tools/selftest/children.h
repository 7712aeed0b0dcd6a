/* Runs processes that may crash, hang or leave detached workers behind, and makes sure that none is left. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Continues in a new process, which adopts every orphan of the children below and has no other children. The
 * caller's process only passes signals on, and ends as the new one does. False if there is no new process.
 *
 * From then on, a signal that would end the command is taken during children_run: it ends all children,
 * calls `clean_up`, and then has its usual effect. */
bool children_start(void (*clean_up)(void));

/* Runs a program with its output, or with `errors_too` both streams, in a file, and kills it after `patience`
 * nanoseconds. Returns NULL for success, or else how it ended, in words, to be freed. */
char *children_run(char *const argv[], char *const environment[], const char *output, bool errors_too,
                   uint64_t patience);
/* Kills whatever the children left running, and waits until it is gone. */
void children_end_all(void);
