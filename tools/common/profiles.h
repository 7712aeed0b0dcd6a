/* The files that a user's shells and desktop read at login, and the two lines in each that name the shim in
 * OPENCL_LAYERS. The first line records what else had to be made, so taking them out restores the file. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct profile {
    char *path;
    const char *readers; /* who reads it, in words */
    bool wanted;         /* false for a shell that this user does not have */
    char *(*line_for)(const char *shim);
};

enum profile_change {
    PROFILE_UNCHANGED,
    PROFILE_CREATED,
    PROFILE_EXTENDED,
    PROFILE_UPDATED, /* it named another installation */
    PROFILE_RESTORED,
    PROFILE_REMOVED,
    PROFILE_FAILED, /* the cause has been printed, and the file is as it was */
};

/* Of struct profile. Empty without a home folder. */
GArray *profiles_list(void);
/* Whether this user's files may be changed. Prints why not. */
bool profiles_are_ours(void);
/* Whether the user's login shell reads one of the files. */
bool profiles_cover_shell(void);

enum profile_change profile_enable(const struct profile *profile, const char *shim);
/* Take the list from its end: a later file may lie in a folder that was made for an earlier one. */
enum profile_change profile_disable(const struct profile *profile);
/* The line that profile_enable added, as a text to free; NULL if there is none. */
char *profile_added_line(const struct profile *profile);
