/* Tells one installation of a driver from another by its files, since version strings lie. */
#pragma once

#include "base/digest.h"
#include "driver/quirks.h"

#include <sys/stat.h>

/* Gives the digest of an open file's content. The caller may remember it, as a compiler can weigh 300 MB. */
typedef bool libraries_hasher(int fd, const struct stat *status, struct digest *digest);

/* The digest of the library that holds `address`, its compiler's libraries and its companions: of each one's
 * build ID or, without one, its content. Also gives the library's path, which the dynamic linker owns. False
 * if a file cannot be read, or was replaced after this process began to use OpenCL. */
bool libraries_identify(const void *address, const struct quirks *quirks, libraries_hasher *hash,
                        struct digest *digest, const char **path);
