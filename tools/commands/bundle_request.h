/* What `clshim export` and `clshim import` share: their arguments, and the checks before either starts. */
#pragma once

#include "tools/remote/secret.h"

struct bundle_request {
    const char *file;
    bool piped; /* the file is "-" */
    bool json;
    const struct secret *secret; /* NULL unless CLSHIM_REMOTE_KEY_FILE is set */
};

/* Exits after --help or a usage error. */
struct bundle_request bundle_parse_request(const char *help, int argc, char **argv);
/* Checks the settings and the cache folder, and loads the secret. False after a message. */
bool bundle_prepare(struct bundle_request *request);
