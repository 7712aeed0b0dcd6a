/* Lists the files that make up a driver's compiler, since version strings lie. */
#pragma once

#include "base/digest.h"
#include "base/reasons.h"
#include "driver/quirks.h"

#include <sys/stat.h>

/* The room for the name of the file or variable behind a reason. */
#define DRIVER_DETAIL_SIZE 256

enum libraries_kind {
    LIBRARIES_MARKED,   /* a library with a build ID */
    LIBRARIES_UNMARKED, /* one without, whose content must be hashed */
    LIBRARIES_BUNDLED,  /* a header, built-in functions or settings; these come last, in no order */
};

struct libraries_file {
    char *path;
    enum libraries_kind kind;
    struct digest build_id;
    struct stat status;
};

struct libraries {
    const char *driver; /* the path of the driver's own library, which the dynamic linker owns */
    struct libraries_file *files;
    size_t count;
    struct buffer storage;
    struct buffer clang_folders; /* where its Clang has headers, each followed by a colon */
};

/* Lists the library that holds `address`, its compiler's libraries, and the files that it bundles for such a
 * processor. Gives a reason and a name if one is missing, cannot be read, was replaced after this process
 * began to use OpenCL, or holds a setting that is a bypass. Free the list either way. */
enum reason libraries_list(struct libraries *list, const void *address, const struct quirks *quirks,
                           enum quirks_processor processor, char detail[DRIVER_DETAIL_SIZE]);
/* Whether a file may have been written since this process began to use OpenCL. */
bool libraries_was_replaced(const struct stat *status);
void libraries_free(struct libraries *list);
