/* Keeps a seccomp filter from killing the application for a system call that only the shim makes.
 *
 * Common calls on files, memory, clocks and threads are made freely, since a compiler needs them too. The
 * others are the extras: sockets, inotify, new processes and rare calls on files.
 * tests/doors/test_system_calls.py lists both kinds. */
#pragma once

#include <stdbool.h>

/* Whether this thread may make the extra calls now. Ask just before making them, and only if they are needed:
 * a filter may be added at any time, and under one the first answer costs a short-lived process. A call that
 * is allowed may still fail. errno is kept. */
bool sandbox_allows_extras(void);

/* Before main, or at its start: the filters so far came from whoever started this program. */
void sandbox_note_inherited(void);
/* Any filter after the first such call is the application's own. */
void sandbox_note_start(void);
