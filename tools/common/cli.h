/* What every subcommand shares: arguments, messages, JSON, and numbers as people read them. */
#pragma once

#include "base/bytes.h"

#include <argp.h>
#include <jansson.h>

/* Beside EXIT_SUCCESS and EXIT_FAILURE. */
#define EXIT_USAGE 2

/* The row for --json in a table of options. */
#define CLI_KEY_JSON 0x100
#define CLI_OPTION_JSON                                                                                      \
    {                                                                                                        \
        "json", CLI_KEY_JSON, NULL, 0, "Print JSON", 0                                                       \
    }

struct cli_text {
    char text[32];
};

/* Parses a subcommand's arguments, in order. Exits after --help or a usage error. */
void cli_parse(const struct argp *argp, int argc, char **argv, void *input);
/* The same for a subcommand whose only option is --json; returns whether it was given. */
bool cli_parse_json_only(const char *help, int argc, char **argv);
/* An option's number above 0, or SIZE_MAX for "all". Anything else is a usage error. */
size_t cli_parse_count(const struct argp_state *state, const char *option, const char *argument);

/* Prints "clshim SUBCOMMAND: message" on stderr, and returns EXIT_FAILURE. */
int cli_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Returns its argument, or exits with a message if it is NULL. */
void *cli_need_memory(void *allocated) __attribute__((returns_nonnull));

/* Prints a value on stdout and releases it. */
void cli_print_json(json_t *value);
/* A JSON string of any bytes: what is not UTF-8 becomes U+FFFD. */
json_t *cli_json_text(struct span text);
/* Prints text from outside on stdout, with control characters escaped. */
void cli_print_text(struct span text);

/* "1.5 MiB" */
struct cli_text cli_size(uint64_t bytes);
/* "12.3 us" */
struct cli_text cli_duration(double ns);
/* "2026-01-31 09:30:00", in local time, from nanoseconds since 1970. */
struct cli_text cli_date(uint64_t wall_ns);
