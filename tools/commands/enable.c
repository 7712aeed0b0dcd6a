#include "base/process.h"
#include "tools/commands/commands.h"
#include "tools/common/cli.h"
#include "tools/common/login_files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool can_be_a_layer(const char *shim)
{
    g_autoptr(GRegex) unfit = g_regex_new("[:[:cntrl:]]|\\$\\{?(ORIGIN|LIB|PLATFORM)", 0, 0, NULL);
    return g_utf8_validate(shim, -1, NULL) && !g_regex_match(unfit, shim, 0, NULL);
}

static bool enable_in(const struct login_file *file, const char *shim)
{
    static const char *const words[] = {[LOGIN_FILE_UNCHANGED] = "Already in",
                                        [LOGIN_FILE_CREATED] = "Created",
                                        [LOGIN_FILE_EXTENDED] = "Added two lines to",
                                        [LOGIN_FILE_UPDATED] = "Named this installation in"};
    enum login_file_change change = login_file_enable(file, shim);
    g_autofree char *line = file->line_for(shim);
    if (change == LOGIN_FILE_FAILED)
        cli_fail("for %s, add this line yourself:\n%s", file->readers, line);
    else
        printf("%s %s, for %s.\n", words[change], file->path, file->readers);
    return change != LOGIN_FILE_FAILED;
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
    if (!login_files_are_ours())
        return EXIT_FAILURE;
    g_autoptr(GArray) files = login_files_list();
    bool done = true;
    for (unsigned i = 0; i < files->len; i++) {
        const struct login_file *file = &g_array_index(files, struct login_file, i);
        if (file->wanted || login_file_names(file, shim) == LOGIN_FILE_NAMES_ANOTHER)
            done &= enable_in(file, shim);
    }
    if (!login_files_cover_shell())
        printf("Your shell reads none of these. In its own start-up file, set OPENCL_LAYERS to %s.\n", shim);
    if (done)
        puts("clshim is on from your next login. `clshim doctor` then checks it.");
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
