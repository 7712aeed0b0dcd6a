/* The self-test's folder, and an environment in which neither the shim nor a driver leaves it. */
#pragma once

#include <stdbool.h>

/* Makes the folder, under TMPDIR. Prints why if it cannot. */
bool playground_open(void);
void playground_close(void);

/* What is in it. The first two are folders. */
#define PLAYGROUND_CACHE "cache" /* the shim's */
#define PLAYGROUND_HOME "home"   /* all else that a run writes, such as the drivers' caches */
#define PLAYGROUND_TRANSCRIPT PLAYGROUND_HOME "/transcript"
#define PLAYGROUND_OUTPUT "output"
#define PLAYGROUND_EARLY "early" /* a bundle of the cache as the cold run left it */

/* Lasts as long as the process. */
const char *playground_path(const char *name);
void playground_empty_cache(void);
void playground_empty_home(void);

/* This process's variables, with the folders above. Of the user's settings it keeps those of
 * playground_kept_settings. Free it with g_strfreev. */
char **playground_environment(void);
/* "NAME=value" for each of the user's settings that can avoid a difference. Free it with g_strfreev. */
char **playground_kept_settings(void);
