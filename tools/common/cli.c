#include "tools/common/cli.h"

#include "base/clock.h"

#include <errno.h>
#include <glib.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void cli_parse(const struct argp *argp, int argc, char **argv, void *input)
{
    if (argp_parse(argp, argc, argv, ARGP_IN_ORDER, NULL, input) != 0)
        exit(EXIT_USAGE);
}

static error_t parse_json_option(int key, char *argument, struct argp_state *state)
{
    if (key != CLI_KEY_JSON)
        return ARGP_ERR_UNKNOWN;
    *(bool *)state->input = true;
    return 0;
}

bool cli_parse_json_only(const char *help, int argc, char **argv)
{
    static const struct argp_option options[] = {CLI_OPTION_JSON, {0}};
    bool json = false;
    cli_parse(&(struct argp){.options = options, .parser = parse_json_option, .doc = help}, argc, argv,
              &json);
    return json;
}

size_t cli_parse_count(const struct argp_state *state, const char *option, const char *argument)
{
    g_autofree char *text = g_strstrip(g_strdup(argument));
    guint64 count = SIZE_MAX;
    if (g_ascii_strcasecmp(text, "all") != 0 &&
        !g_ascii_string_to_unsigned(text + (*text == '+'), 10, 1, SIZE_MAX, &count, NULL))
        argp_error(state, "%s takes a number above 0 or 'all', not '%s'", option, argument);
    return count;
}

int cli_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message;
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, length < 0 ? format : message);
    if (length >= 0)
        free(message);
    return EXIT_FAILURE;
}

void *cli_need_memory(void *allocated)
{
    if (!allocated)
        exit(cli_fail("out of memory"));
    return allocated;
}

void cli_print_json(json_t *value)
{
    json_dumpf(cli_need_memory(value), stdout, JSON_INDENT(2) | JSON_ENCODE_ANY | JSON_REAL_PRECISION(10));
    putchar('\n');
    json_decref(value);
}

json_t *cli_json_text(struct span text)
{
    g_autofree char *valid = g_utf8_make_valid(text.size ? text.data : "", (gssize)text.size);
    return json_string(valid);
}

void cli_print_text(struct span text)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        printf(c < ' ' || c == 0x7f ? "\\x%02x" : "%c", c);
    }
}

static struct cli_text scaled(double value, double step, const char *const units[], size_t count)
{
    struct cli_text out;
    size_t unit = 0;
    for (; (value >= 999.5 || value <= -999.5) && unit + 1 < count; unit++)
        value /= step;
    double size = value < 0 ? -value : value;
    int decimals = unit == 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
    snprintf(out.text, sizeof out.text, "%.*f %s", decimals, value, units[unit]);
    return out;
}

struct cli_text cli_size(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    return scaled((double)bytes, 1024, units, COUNT_OF(units));
}

struct cli_text cli_duration(double ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return scaled(ns, 1000, units, COUNT_OF(units));
}

struct cli_text cli_date(uint64_t wall_ns)
{
    struct cli_text out = {"?"};
    time_t seconds = (time_t)(wall_ns / SECOND);
    struct tm parts;
    if (localtime_r(&seconds, &parts))
        strftime(out.text, sizeof out.text, "%F %T", &parts);
    return out;
}
