/* What a build's key leaves out, although the application gave it, so that more builds share an entry:
 * the random name that PyOpenCL's own cache adds to a source, where the -I folders are, and the working
 * directory on a driver that names it.
 *
 * The scan shows that none can reach the code. They can still reach a build log, which is known only after
 * a compile. So an entry is checked when it is found, and the key then takes back what the entry shows. */
#pragma once

#include "recipe/recipe.h"

#define OMISSIONS_NAME_PREFIX "pyopencl_defeat_cache_"

enum omission {
    OMIT_NAME = 1,
    OMIT_FOLDERS = 2,
    OMIT_DIRECTORY = 4,
};

/* Zero-initialised to none. */
struct omissions {
    /* The `enum omission` bits in force. */
    unsigned bits;
    /* The manifest with nothing left out, if anything ever was. */
    struct buffer literal;
    /* The fields that take the place of the literal manifest's source, options and files. */
    struct buffer replacements;
};

/* The source without PyOpenCL's last line, if it ends in exactly that; otherwise all of it. */
struct span omissions_strip_name(struct span source);
void omissions_add_name(struct omissions *omissions, struct span source);
/* `folders` holds spans within `options`. `files` is MANIFEST_FILE fields with the files' plain digests. */
void omissions_add_folders(struct omissions *omissions, struct span options, struct span folders,
                           struct span files, struct digest lookups);
/* Appends the manifest for the bits in force. */
void omissions_write_manifest(const struct omissions *omissions, struct buffer *out);
/* Those bits in force for which the entry was built from something else, and its answers show that. */
unsigned omissions_shown_by(const struct omissions *omissions, struct span body);
/* Appends an entry's log as it reads for a build with other `options`: a driver may repeat them there. */
void omissions_restate_log(struct span log, struct span stored_options, struct span options,
                           struct buffer *out);
/* Appends a text from a manifest with folders in the place of their placeholders. The folders are those that
 * `options` has where the manifest's `keyed_options` has placeholders. */
void omissions_spell(struct span text, struct span keyed_options, struct span options, struct buffer *out);
/* Appends `options` with `root` before each folder that the manifest's `keyed_options` leave out. */
void omissions_move(struct span keyed_options, struct span options, const char *root, struct buffer *out);
void omissions_free(struct omissions *omissions);
