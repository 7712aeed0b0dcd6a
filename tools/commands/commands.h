/* The subcommands: `int command_NAME(int argc, char **argv)` in NAME.c beside this file, which returns the
 * exit status. The settings are loaded before it is called. */
#pragma once

/* X(name, group, summary). A subcommand without a group is not for people, and is left out of the help. */
/* clang-format off */
#define COMMANDS(X) \
    X(run, "Running", "run an application under the shim") \
    X(enable, "Running", "switch it on for your new shells and desktop sessions") \
    X(disable, "Running", "switch that off again") \
    X(doctor, "Running", "check the set-up, and name the fix for what is wrong") \
    X(config, "Running", "show the settings in force") \
    X(stats, "The cache", "show hits, misses, time saved and size") \
    X(list, "The cache", "list the entries") \
    X(show, "The cache", "show what an entry was built from") \
    X(explain, "The cache", "say why recent builds missed") \
    X(verify, "The cache", "check every entry") \
    X(remove, "The cache", "remove entries by key") \
    X(prune, "The cache", "bring the cache within its limit") \
    X(clear, "The cache", "remove every entry") \
    X(wait, "The cache", "wait until entries are complete") \
    X(trace, "Tracing", "record an application and report on it") \
    X(report, "Tracing", "say where the time in a trace went, and what to change") \
    X(timeline, "Tracing", "write a trace as a timeline for Perfetto") \
    X(diff, "Tracing", "compare two traces, and fail if the second is slower") \
    X(calibrate, "Tracing", "measure the least that a launch costs on a device") \
    X(warm, "Fleets", "build the recorded recipes for the drivers present") \
    X(export, "Fleets", "write the cache as one file") \
    X(import, "Fleets", "check such a file, and add its entries to the cache") \
    X(probe, NULL, NULL) \
    X(worker, NULL, NULL)
/* clang-format on */

#define DECLARE_COMMAND(name, group, summary) int command_##name(int argc, char **argv);
COMMANDS(DECLARE_COMMAND)

/* How many settings had a wrong value or a misspelt name. */
extern int commands_wrong_settings;
