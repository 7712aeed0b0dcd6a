/* The folder that a recording goes to. No two runs ever share one: LTTng would write over the other's files.
 */
#pragma once

#include "tools/session/rank.h"

struct folder {
    /* Absolute; NULL if there is no claim. */
    char *path;
    /* The open logbook. */
    int logbook;
};

/* Makes a folder in the current one that is named for the time, and returns its name, to g_free. */
char *folder_make_default(void);
/* Takes `output`, or in a job this rank's folder in it. Prints why it fails. */
bool folder_claim(struct folder *folder, const char *output, struct rank rank);
/* Frees a folder for the next run, after one that recorded nothing. */
void folder_release(const struct folder *folder);
/* Also after a claim that failed. */
void folder_close(struct folder *folder);
