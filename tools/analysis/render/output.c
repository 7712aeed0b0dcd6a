#include "tools/analysis/render/output.h"

#include "tools/common/cli.h"

#include <string.h>

FILE *output_open(const char *path)
{
    FILE *file = strcmp(path, "-") == 0 ? stdout : fopen(path, "we");
    if (!file)
        cli_fail("cannot write %s: %m", path);
    return file;
}

bool output_close(FILE *file, const char *path)
{
    /* main checks stdout. */
    if (file == stdout)
        return true;
    bool failed = ferror(file);
    if (fclose(file) == 0 && !failed)
        return true;
    cli_fail("cannot write %s: %m", path);
    return false;
}
