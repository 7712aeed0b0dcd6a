#include "tools/commands/commands.h"
#include "tools/common/cli.h"
#include "tools/common/login_files.h"

#include <stdio.h>
#include <stdlib.h>

int command_disable(int argc, char **argv)
{
    static const struct argp argp = {
        .doc = "Undo `clshim enable`: take its lines out of your start-up files. The cache stays."};
    cli_parse(&argp, argc, argv, NULL);
    if (!login_files_are_ours())
        return EXIT_FAILURE;
    g_autoptr(GArray) files = login_files_list();
    bool changed = false, failed = false;
    for (unsigned i = files->len; i-- > 0;) {
        const struct login_file *file = &g_array_index(files, struct login_file, i);
        enum login_file_change change = login_file_disable(file);
        if (change == LOGIN_FILE_RESTORED || change == LOGIN_FILE_REMOVED)
            printf("%s %s.\n", change == LOGIN_FILE_REMOVED ? "Removed" : "Took our lines out of",
                   file->path);
        changed |= change != LOGIN_FILE_UNCHANGED;
        failed |= change == LOGIN_FILE_FAILED;
    }
    if (!failed)
        puts(changed ? "clshim is off from your next login. Until then, CLSHIM_DISABLE=on switches it off."
                     : "clshim was not enabled, so nothing has changed.");
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
