/* Reads a library's file, and finds libraries where the dynamic linker would. It loads none: that takes time,
 * and a driver opens its compiler with flags of its own. */
#pragma once

#include "base/digest.h"

struct linker_library {
    bool has_build_id;
    struct digest build_id;
    struct buffer needed;  /* the names of the libraries that it links, separated by spaces */
    struct buffer folders; /* where it asks for them to be looked for, separated by colons */
    bool folders_first;    /* before those of LD_LIBRARY_PATH */
};

/* False without memory. A file that is no library has no build ID and needs nothing. Free it either way. */
bool linker_read(int fd, const char *path, struct linker_library *library);
/* Looks in a segment of notes, which has this alignment. */
bool linker_find_build_id(struct span notes, size_t alignment, struct digest *digest);
void linker_free(struct linker_library *library);

/* The file that `name` stands for when the loaded library `driver` opens it or, with `user`, when a library
 * that the driver opens links it. `path` has PATH_MAX bytes. */
bool linker_find(const char *driver, const struct linker_library *user, const char *name, char *path);
