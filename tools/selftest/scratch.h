/* The self-test's folder, and an environment in which neither the shim nor a driver leaves it. */
#pragma once

#include <stdbool.h>

/* Makes the folder, under TMPDIR. Prints why if it cannot. */
bool scratch_open(void);
void scratch_close(void);

/* What is in it. The first two are folders. */
#define SCRATCH_CACHE "cache" /* the shim's */
#define SCRATCH_HOME "home"   /* all that a run writes but that: the drivers' caches, its transcript, ... */
#define SCRATCH_TRANSCRIPT SCRATCH_HOME "/transcript"
#define SCRATCH_OUTPUT "output"
#define SCRATCH_EARLY "early" /* a bundle of the cache as the cold run left it */

/* Lasts as long as the process. */
const char *scratch_path(const char *name);
void scratch_empty_cache(void);
void scratch_empty_home(void);

/* The user's variables, without the shim and with the folders above. Of the user's settings it keeps those of
 * scratch_kept_settings. Free it with g_strfreev. */
char **scratch_environment(void);
/* "NAME=value" for each of the user's settings that can avoid a difference. Free it with g_strfreev. */
char **scratch_kept_settings(void);
