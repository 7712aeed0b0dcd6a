#include "base/process.h"
#include "base/sandbox.h"
#include "base/settings.h"
#include "tools/commands/commands.h"
#include "tools/common/cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct command {
    const char *name;
    const char *group;
    const char *summary;
    int (*run)(int argc, char **argv);
};

#define COMMAND_ROW(name, group, summary) {#name, group, summary, command_##name},
static const struct command commands[] = {COMMANDS(COMMAND_ROW)};

int commands_wrong_settings;

static void print_help(FILE *out)
{
    fputs("Usage: clshim SUBCOMMAND [OPTION...]\n"
          "Cache compiled OpenCL programs, recycle kernels and trace launches.\n",
          out);
    const char *group = "";
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (!commands[i].group)
            continue;
        if (strcmp(group, commands[i].group) != 0)
            fprintf(out, "\n%s:\n", commands[i].group);
        group = commands[i].group;
        fprintf(out, "  %-10s %s\n", commands[i].name, commands[i].summary);
    }
    fputs("\nEach subcommand takes --help. `clshim --version` prints the release.\n", out);
}

static int run_command(const struct command *command, int argc, char **argv)
{
    static char name[64];
    snprintf(name, sizeof name, "clshim %s", command->name);
    argv[0] = program_invocation_name = program_invocation_short_name = name;
    argp_err_exit_status = EXIT_USAGE;
    process_start();
    sandbox_note_inherited();
    commands_wrong_settings = settings_load();
    return command->run(argc, argv);
}

static int dispatch(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : NULL;
    if (!word) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0) {
        puts("clshim " CLSHIM_VERSION);
        return EXIT_SUCCESS;
    }
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        if (argc == 2) {
            print_help(stdout);
            return EXIT_SUCCESS;
        }
        word = argv[2];
        argv[2] = (char *)"--help";
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcasecmp(word, commands[i].name) == 0)
            return run_command(&commands[i], argc - 1, argv + 1);
    }
    cli_fail("no subcommand '%s'; `clshim --help` lists them", word);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return cli_fail("cannot write the output: %m");
    return status;
}
