/* The Python frames of this thread, in the form of the `script` field in docs/tracing.md. In a Python program
 * the native stack holds only the binding and the interpreter. */
#pragma once

/* Looks for CPython 3.9 or later in this process. */
void script_start(void);
/* A text to free. NULL if the thread runs no Python. The interpreter's lock is never taken here. */
char *script_describe(void);
