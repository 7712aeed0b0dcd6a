#include "driver/variables.h"

#include "base/environment.h"
#include "base/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The assignments that steer any driver, as variables_list gives them. */
static struct buffer noted;

static bool matches(const char *patterns, struct span name)
{
    struct span rest = span_of_text(patterns), pattern;
    while (span_split(&rest, " ,:;\t\r\n", &pattern)) {
        bool excludes = *pattern.data == '-', prefix = pattern.data[pattern.size - 1] == '*';
        pattern = span_of(pattern.data + excludes, pattern.size - excludes - prefix);
        if (span_equal(pattern, prefix && name.size > pattern.size ? span_of(name.data, pattern.size) : name))
            return !excludes;
    }
    return false;
}

/* Most variables begin like no pattern at all, and this is much quicker than splitting the list. */
static bool may_match(const char *patterns, struct span name)
{
    return patterns && name.size >= 3 && memmem(patterns, strlen(patterns), name.data, 3);
}

static bool steers_driver(const struct quirks *quirks, const char *assignment)
{
    struct span name = span_of(assignment, strcspn(assignment, "="));
    return (may_match(quirks->variables, name) && matches(quirks->variables, name)) ||
           matches(settings.key_env, name);
}

bool variables_steer(const struct quirks *quirks, const char *assignment)
{
    if (quirks)
        return steers_driver(quirks, assignment);
    for (unsigned row = 0; quirks_row(row); row++) {
        if (steers_driver(quirks_row(row), assignment))
            return true;
    }
    return false;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void list_present(const struct quirks *quirks, struct buffer *out)
{
    struct buffer found = {0};
    for (char **slot = environ; slot && *slot; slot++) {
        if (variables_steer(quirks, *slot))
            buffer_add(&found, slot, sizeof *slot);
    }
    char **assignments = (char **)found.data;
    size_t count = found.size / sizeof *assignments;
    if (count)
        qsort(assignments, count, sizeof *assignments, compare_texts);
    for (size_t i = 0; i < count; i++)
        buffer_add(out, assignments[i], strlen(assignments[i]) + 1);
    out->failed |= found.failed;
    buffer_free(&found);
}

void variables_note(void)
{
    buffer_free(&noted);
    list_present(NULL, &noted);
}

bool variables_list(const struct quirks *quirks, struct buffer *out)
{
    struct buffer before = {0};
    for (size_t at = 0; at < noted.size; at += strlen(noted.data + at) + 1) {
        if (variables_steer(quirks, noted.data + at))
            buffer_add(&before, noted.data + at, strlen(noted.data + at) + 1);
    }
    list_present(quirks, out);
    bool same =
        !noted.failed && !before.failed && !out->failed && span_equal(buffer_span(&before), buffer_span(out));
    buffer_free(&before);
    return same;
}

bool variables_next_value(struct span *names, struct span *value)
{
    for (struct span name; span_split(names, " ", &name);) {
        char text[64];
        snprintf(text, sizeof text, "%.*s", (int)name.size, name.data);
        *value = span_of_text(environment_get(text));
        if (value->data)
            return true;
    }
    return false;
}

bool variables_own_cache_is_off(const struct quirks *quirks)
{
    const char *value = quirks->own_cache_switch ? environment_get(quirks->own_cache_switch) : NULL;
    return value && *value != '1';
}
