/* The little that must be known of a trace's metadata file before libbabeltrace2 gets it. */
#pragma once

#include <stdbool.h>

/* NULL, or a text to g_free that says why the trace in a folder must not be opened. */
char *metadata_problem(const char *folder);
bool metadata_is_ctf_2(const char *folder);
/* A text from the trace's environment, to g_free; "" if it is not there. `text` is in CTF 1.8 or CTF 2. */
char *metadata_environment(const char *text, const char *name);
/* Takes a text about why a trace cannot be read. Returns it, or a better one if the trace is still being
 * written. */
char *metadata_explain(const char *folder, char *problem);
