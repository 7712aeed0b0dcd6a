/* The files that a user's shells and desktop read at login, and the two lines in each that name the shim in
 * OPENCL_LAYERS. The first line records what else had to be made, so taking them out restores the file. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct login_file {
    char *path;
    const char *readers; /* who reads it, in words */
    bool wanted;         /* false for a shell that this user does not have */
    char *(*line_for)(const char *shim);
};

/* Which installation a file names. */
enum login_file_names {
    LOGIN_FILE_NAMES_NONE,
    LOGIN_FILE_NAMES_THIS,
    LOGIN_FILE_NAMES_ANOTHER,
};

enum login_file_change {
    LOGIN_FILE_UNCHANGED,
    LOGIN_FILE_CREATED,
    LOGIN_FILE_EXTENDED,
    LOGIN_FILE_UPDATED, /* it named another installation */
    LOGIN_FILE_RESTORED,
    LOGIN_FILE_REMOVED,
    LOGIN_FILE_FAILED, /* the cause has been printed, and the file is as it was */
};

/* Of struct login_file. Empty without a home folder. */
GArray *login_files_list(void);
/* Whether this user's files may be changed. Prints why not. */
bool login_files_are_ours(void);
/* Whether the user's login shell reads one of the files. */
bool login_files_cover_shell(void);

enum login_file_names login_file_names(const struct login_file *file, const char *shim);
enum login_file_change login_file_enable(const struct login_file *file, const char *shim);
/* Take the list from its end: a later file may lie in a folder that was made for an earlier one. */
enum login_file_change login_file_disable(const struct login_file *file);
