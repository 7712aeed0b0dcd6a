#include "tools/selftest/display.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NAME_WIDTH 10
#define DETAIL "      "
#define LONGEST_VALUE 200

static FILE *out;

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* Text from a driver must not steer the terminal. Its JSON is valid UTF-8, and has the whole text. */
static void print_foreign(const char *text)
{
    for (size_t count = 0; *text && count < LONGEST_VALUE; text = g_utf8_next_char(text), count++) {
        if (g_unichar_iscntrl(g_utf8_get_char(text)))
            fputc(' ', out);
        else
            fwrite(text, 1, g_utf8_next_char(text) - text, out);
    }
    fputs(*text ? "..." : "", out);
}

static void print_detail(const char *label, const char *text)
{
    fprintf(out, DETAIL "%-9s", label);
    print_foreign(text);
    fputc('\n', out);
}

void display_start(bool json, const json_t *kept_settings)
{
    out = json ? stderr : stdout;
    for (size_t i = 0; i < json_array_size(kept_settings); i++) {
        fputs("With your setting ", out);
        print_foreign(json_string_value(json_array_get(kept_settings, i)));
        fputs(".\n", out);
    }
}

void display_activity(const char *scenario, const char *activity)
{
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\r  %-*s %s...\033[K", NAME_WIDTH, scenario, activity);
}

void display_clear_activity(void)
{
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

void display_device(const json_t *device)
{
    print_foreign(text_of(device, "name"));
    fputs(" (", out);
    print_foreign(text_of(device, "platform"));
    fputs(", driver ", out);
    print_foreign(text_of(device, "driver"));
    fputs(")\n", out);
    fflush(out);
}

static void print_evidence(const json_t *evidence)
{
    const char *output = text_of(evidence, "output"), *last_line = strrchr(output, '\n');
    g_autofree char *run = g_strconcat(text_of(evidence, "run"), ":", NULL);
    print_detail("at:", text_of(evidence, "step"));
    if (json_is_string(json_object_get(evidence, "expected")))
        print_detail("alone:", text_of(evidence, "expected"));
    print_detail(run, text_of(evidence, "found"));
    if (*output)
        print_detail("printed:", last_line ? last_line + 1 : output);
}

static void print_cure(const json_t *scenario)
{
    if (*text_of(scenario, "setting"))
        fprintf(out, DETAIL "%s avoids it.\n", text_of(scenario, "setting"));
    else if (json_is_true(json_object_get(scenario, "recurs")))
        fputs(DETAIL "No setting avoids it.\n", out);
    else
        fputs(DETAIL "It did not happen in a second try, so no setting can be named.\n", out);
}

void display_scenario(const json_t *scenario)
{
    const char *verdict = text_of(scenario, "verdict");
    const json_t *evidence = json_object_get(scenario, "evidence");
    const json_t *reasons = json_object_get(json_object_get(scenario, "warm"), "reasons");
    display_clear_activity();
    fprintf(out, "  %-*s %-9s %s\n", NAME_WIDTH, text_of(scenario, "name"), verdict,
            text_of(scenario, "checks"));
    if (strcmp(verdict, "skipped") == 0)
        fputs(DETAIL "This fails on the driver alone, so there is nothing to compare.\n", out);
    if (strcmp(verdict, "unstable") == 0)
        fputs(DETAIL "The driver differs from itself, without the shim. All else is the same.\n", out);
    if (json_is_object(evidence))
        print_evidence(evidence);
    if (strcmp(verdict, "differs") == 0)
        print_cure(scenario);
    for (size_t i = 0; i < json_array_size(reasons); i++)
        print_detail("no hit:", json_string_value(json_array_get(reasons, i)));
    fflush(out);
}

void display_conclusion(const json_t *device)
{
    fprintf(out, "%s\n\n", text_of(device, "message"));
    fflush(out);
}
