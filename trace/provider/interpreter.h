/* Reads a thread's Python frames from CPython's memory, for calls during which the binding has given up the
 * interpreter's lock. No function of CPython does that, and taking the lock could deadlock. The frames cannot
 * change meanwhile, since they belong to the thread that reads them. */
#pragma once

#define INTERPRETER_MOST_FRAMES 24

void interpreter_start(void);
/* As script_describe. NULL for a release of Python whose layout is not known. */
char *interpreter_describe(const void *thread);
