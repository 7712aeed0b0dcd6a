/* What a scan is given, and what it gives back. */
#pragma once

#include "base/digest.h"
#include "base/reasons.h"

/* A header that is given as a text, not as a file. */
struct scan_header {
    struct span name;
    struct span text;
};

/* Borrowed for the time of the call that is told of it. */
struct scan_file {
    const char *path;
    struct digest content;
    /* `content`, mixed with the earlier path if the same file was met before under another. Two paths to one
     * file are not the same as two copies: think of #pragma once. */
    struct digest identity;
};

/* What compilers define by themselves. Each is a list separated by spaces, or NULL. */
struct scan_macros {
    const char *possible; /* how the names begin that they may define */
    /* Whole names that start with an underscore. The first kind stands for a number other than 0. */
    const char *always;
    const char *never;
};

struct scan_input {
    struct span source;
    struct scan_macros macros;
    /* The application's options first, then those that the driver takes from variables. */
    const struct span *options;
    size_t option_count;
    /* The driver starts a new word at each double quote in them. */
    bool quotes_end_words;
    const struct scan_header *headers;
    size_t header_count;
    /* Folders that the driver searches unasked, separated by colons. "." is always searched. */
    struct span folders;
    /* It may search others too, so a name that is found nowhere is never taken to be unused. */
    bool has_unknown_folders;
    /* Headers of its own that it includes unasked and that an -I folder can replace, separated by spaces. */
    const char *implied_headers;
    /* The folder where the driver writes the source for its compiler, or absent. A last component of "*", or
     * several, stands for a folder that the driver makes and that holds nothing of the user's. */
    struct span source_folder;
    /* Told of each file, once for each spelling, in an order that depends only on the inputs. */
    void (*found)(const struct scan_file *file, void *context);
    void *context;

    /* The rest is optional. */

    /* Gets the list for watch_start. */
    struct buffer *tried;
    /* Gets a `struct span` for each absolute -I folder in the application's options, unless the compiled code
     * could show where those folders are. */
    struct buffer *movable;
    /* Under 32 characters. See `may_use_prefix`. */
    const char *prefix;
};

struct scan_result {
    /* REASON_NONE if the list is complete. */
    enum reason reason;
    /* For people: the file, option or macro behind the reason. */
    char detail[256];
    /* Changes whenever a listed file is written, even if its content is put back. */
    uint64_t stamp;
    /* If there are movable folders: which look-up led to which file and content, without any path. */
    struct digest lookups;
    /* A text holds or could paste a name that starts with the prefix. */
    bool may_use_prefix;
    /* The options ask for debug information. */
    bool debug;
    /* The code could learn the path of a header. */
    bool sees_paths;
    /* A header was found in the working directory, by a name that starts there. */
    bool uses_directory;
    /* A digest of which search folders are one, if any are and a text could tell; otherwise 0. */
    uint64_t same_folders;
};
