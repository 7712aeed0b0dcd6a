#include "base/process.h"
#include "tools/commands/commands.h"
#include "tools/common/cli.h"
#include "tools/common/profiles.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool can_be_a_layer(const char *shim)
{
    g_autoptr(GRegex) unfit = g_regex_new("[:[:cntrl:]]|\\$\\{?(ORIGIN|LIB|PLATFORM)", 0, 0, NULL);
    return g_utf8_validate(shim, -1, NULL) && !g_regex_match(unfit, shim, 0, NULL);
}

static bool enable_in(const struct profile *profile, const char *shim)
{
    static const char *const words[] = {[PROFILE_UNCHANGED] = "Already in",
                                        [PROFILE_CREATED] = "Created",
                                        [PROFILE_EXTENDED] = "Added two lines to",
                                        [PROFILE_UPDATED] = "Named this installation in"};
    enum profile_change change = profile_enable(profile, shim);
    g_autofree char *line = profile->line_for(shim);
    if (change == PROFILE_FAILED)
        cli_fail("for %s, add this line yourself:\n%s", profile->readers, line);
    else
        printf("%s %s, for %s.\n", words[change], profile->path, profile->readers);
    return change != PROFILE_FAILED;
}

int command_enable(int argc, char **argv)
{
    static const struct argp argp = {
        .doc =
            "Switch clshim on for your new login shells and desktop sessions, by naming it in OPENCL_LAYERS. "
            "Programs that do not use OpenCL never load it. `clshim disable` undoes this."};
    cli_parse(&argp, argc, argv, NULL);
    char shim[PATH_MAX];
    if (!process_find_sibling("lib", "libclshim.so", shim))
        return cli_fail("cannot find libclshim.so beside %s or in ../lib", process_own_path());
    if (!can_be_a_layer(shim))
        return cli_fail(
            "OPENCL_LAYERS cannot name %s. Move clshim to a path in UTF-8 that has no colon, control "
            "character, $ORIGIN, $LIB or $PLATFORM",
            shim);
    if (!profiles_are_ours())
        return EXIT_FAILURE;
    g_autoptr(GArray) profiles = profiles_list();
    bool done = true;
    for (unsigned i = 0; i < profiles->len; i++) {
        const struct profile *profile = &g_array_index(profiles, struct profile, i);
        if (profile->wanted)
            done &= enable_in(profile, shim);
    }
    if (!profiles_cover_shell())
        printf("Your shell reads none of these. In its own start-up file, set OPENCL_LAYERS to %s.\n", shim);
    if (done)
        puts("clshim is on from your next login. `clshim doctor` then checks it.");
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
