#include "tools/commands/commands.h"
#include "tools/common/cli.h"
#include "tools/common/profiles.h"

#include <stdio.h>
#include <stdlib.h>

int command_disable(int argc, char **argv)
{
    static const struct argp argp = {
        .doc = "Undo `clshim enable`: take its lines out of your start-up files. The cache stays."};
    cli_parse(&argp, argc, argv, NULL);
    if (!profiles_are_ours())
        return EXIT_FAILURE;
    g_autoptr(GArray) profiles = profiles_list();
    bool changed = false, failed = false;
    for (unsigned i = profiles->len; i-- > 0;) {
        const struct profile *profile = &g_array_index(profiles, struct profile, i);
        enum profile_change change = profile_disable(profile);
        if (change == PROFILE_RESTORED || change == PROFILE_REMOVED)
            printf("%s %s.\n", change == PROFILE_REMOVED ? "Removed" : "Took our lines out of",
                   profile->path);
        changed |= change != PROFILE_UNCHANGED;
        failed |= change == PROFILE_FAILED;
    }
    if (!failed)
        puts(changed ? "clshim is off from your next login. Until then, CLSHIM_DISABLE=on switches it off."
                     : "clshim was not enabled, so nothing has changed.");
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
