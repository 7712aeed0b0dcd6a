/* Preloaded, this lets Intel's GPU driver run without a GPU: it compiles, and takes launches that do nothing.
 * Only that driver is told, because the shim does not cache while NEOReadDebugKeys is set. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static const char *const answers[][2] = {
    {"NEOReadDebugKeys", "1"},
    /* Commands go to a file. The other receivers connect to a simulator. */
    {"SetCommandStreamReceiver", "1"},
    {"AUBDumpCaptureFileName", "/dev/null"},
    {"ProductFamilyOverride", "tgllp"},
};

char *getenv(const char *name)
{
    for (size_t i = 0; i < sizeof answers / sizeof *answers; i++) {
        Dl_info caller;
        if (strcmp(name, answers[i][0]) == 0 && dladdr(__builtin_return_address(0), &caller) &&
            strstr(caller.dli_fname, "libigdrcl"))
            return (char *)answers[i][1];
    }
    return secure_getenv(name);
}
