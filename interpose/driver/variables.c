#include "driver/variables.h"

#include "base/digest.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/settings.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BEGINNING_BITS 4096
/* Entries are shared and hold the values of keyed variables, so CLSHIM_KEY_ENV cannot take these in. */
#define SECRETS "CLSHIM_REMOTE* AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN"

/* How things stood at the first call. */
static struct {
    uint64_t environment;
    struct buffer steering; /* the assignments that steer any driver, as variables_list gives them */
    uint64_t opaque_files;  /* a bit for each row of quirks */
    /* A bit for the first three characters of each pattern. Most variables begin like none. */
    uint64_t beginnings[BEGINNING_BITS / 64];
} noted;

/* "-X" excludes, and the first match decides. */
static bool matches(const char *patterns, struct span name)
{
    struct span rest = span_of_text(patterns), pattern;
    while (span_split(&rest, " ,:;\t\r\n", &pattern)) {
        bool excludes = *pattern.data == '-';
        if (quirks_match(span_of(pattern.data + excludes, pattern.size - excludes), name))
            return !excludes;
    }
    return false;
}

/* Most variables begin like no pattern, and seeing that is much quicker than splitting the list. */
static bool is_listed(const char *patterns, struct span name)
{
    if (!patterns || name.size < 3)
        return false;
    const char beginning[] = {name.data[0], name.data[1], name.data[2], '\0'};
    return strstr(patterns, beginning) && matches(patterns, name);
}

static bool is_off(const char *value)
{
    return !*value || strcmp(value, "0") == 0 || strcasecmp(value, "false") == 0;
}

static enum variables_role role_in_row(const struct quirks *row, struct span name, const char *value)
{
    if (is_listed(row->opaque_variables, name))
        return is_off(value) ? VARIABLES_KEYED : VARIABLES_OPAQUE;
    if (is_listed(row->effect_variables, name))
        return is_off(value) ? VARIABLES_HARMLESS : VARIABLES_EFFECT;
    if (is_listed(row->variables, name))
        return VARIABLES_KEYED;
    return is_listed(row->possible_variables, name) && !is_listed(row->harmless_variables, name)
               ? VARIABLES_DIGESTED
               : VARIABLES_HARMLESS;
}

enum variables_role variables_role(const struct quirks *quirks, const char *assignment)
{
    struct span name = span_of(assignment, strcspn(assignment, "="));
    const char *value = assignment[name.size] ? assignment + name.size + 1 : "";
    bool is_known = quirks && *quirks->platform;
    enum variables_role role = is_known ? role_in_row(quirks, name, value) : VARIABLES_HARMLESS;
    for (unsigned row = 0; !is_known && quirks_row(row); row++) {
        enum variables_role other = role_in_row(quirks_row(row), name, value);
        role = other > role ? other : role;
    }
    bool is_wanted = matches(settings.key_env, name) && !matches(SECRETS, name);
    return role <= VARIABLES_DIGESTED && is_wanted ? VARIABLES_KEYED : role;
}

bool variables_steer(const struct quirks *quirks, const char *assignment)
{
    return variables_role(quirks, assignment) != VARIABLES_HARMLESS;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static unsigned beginning_of(const char *text)
{
    unsigned bit = 0;
    for (int i = 0; i < 3 && text[i]; i++)
        bit = bit * 37 + (unsigned char)text[i];
    return bit % BEGINNING_BITS;
}

static void note_beginnings(const struct quirks *row)
{
    const char *lists[] = {row->opaque_variables, row->effect_variables, row->variables,
                           row->possible_variables};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const char *at = lists[i]; at; at = strchr(at, ' ')) {
            at += *at == ' ';
            noted.beginnings[beginning_of(at) / 64] |= UINT64_C(1) << beginning_of(at) % 64;
        }
    }
}

static bool may_steer(const char *assignment)
{
    unsigned bit = beginning_of(assignment);
    return settings.key_env || noted.beginnings[bit / 64] >> bit % 64 & 1;
}

static void list_present(const struct quirks *quirks, struct buffer *out)
{
    struct buffer found = {0};
    for (char **slot = environ; slot && *slot; slot++) {
        if (may_steer(*slot) && variables_steer(quirks, *slot))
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

static uint64_t digest_environment(void)
{
    uint64_t sum = 0;
    for (char **slot = environ; slot && *slot; slot++)
        sum += digest_short(*slot, strlen(*slot));
    return sum;
}

static bool has_opaque_file(const struct quirks *quirks)
{
    return quirks->opaque_file && access(quirks->opaque_file, F_OK) == 0;
}

void variables_note(void)
{
    noted.environment = digest_environment();
    buffer_free(&noted.steering);
    noted.opaque_files = 0;
    for (unsigned row = 0; quirks_row(row); row++) {
        note_beginnings(quirks_row(row));
        noted.opaque_files |= (uint64_t)has_opaque_file(quirks_row(row)) << row;
    }
    list_present(NULL, &noted.steering);
}

bool variables_list(const struct quirks *quirks, struct buffer *out)
{
    const struct buffer *all = &noted.steering;
    for (size_t at = 0; at < all->size; at += strlen(all->data + at) + 1) {
        if (variables_steer(quirks, all->data + at))
            buffer_add(out, all->data + at, strlen(all->data + at) + 1);
    }
    out->failed |= all->failed;
    if (digest_environment() == noted.environment)
        return true;
    struct buffer now = {0};
    list_present(quirks, &now);
    out->failed |= now.failed;
    bool same = span_equal(buffer_span(&now), buffer_span(out));
    buffer_free(&now);
    return same;
}

bool variables_have_opaque_file(const struct quirks *quirks)
{
    for (unsigned row = 0; noted.opaque_files >> row; row++) {
        if (quirks_row(row) == quirks && noted.opaque_files >> row & 1)
            return true;
    }
    return has_opaque_file(quirks);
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

static bool add_home_from_passwords(struct buffer *out)
{
    struct passwd room, *user = NULL;
    FILES_PATH(texts);
    if (texts && getpwuid_r(getuid(), &room, texts, PATH_MAX, &user) == 0 && user)
        buffer_add_span(out, span_of_text(user->pw_dir));
    return user != NULL;
}

void variables_choose_folder(const char *choices, struct buffer *out)
{
    for (struct span rest = span_of_text(choices), choice; span_split(&rest, " ", &choice);) {
        struct span name = span_of(choice.data, strcspn(choice.data, "/ ")), value = span_of_text("");
        struct span below = span_of(choice.data + name.size, choice.size - name.size);
        if (span_is(name, "~") ? add_home_from_passwords(out)
                               : !name.size || (variables_next_value(&name, &value) && value.size)) {
            buffer_add_span(out, value);
            buffer_add_span(out, below);
            return;
        }
    }
}

bool variables_own_cache_is_off(const struct quirks *quirks)
{
    const char *value = quirks->own_cache_switch ? environment_get(quirks->own_cache_switch) : NULL;
    return value && *value != '1';
}
