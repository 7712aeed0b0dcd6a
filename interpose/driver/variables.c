#include "driver/variables.h"

#include "base/environment.h"
#include "base/files.h"
#include "base/lock.h"
#include "base/settings.h"

#include <pthread.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BEGINNINGS 1021
/* Entries are shared and hold the values of keyed variables, so CLSHIM_KEY_ENV cannot take these in. */
#define SECRETS "CLSHIM_REMOTE* AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN"

/* How things stood at the first call. */
static struct {
    uint64_t environment;
    struct buffer all;      /* each assignment and a NUL */
    struct buffer steering; /* the assignments that steer any driver, as variables_list gives them */
    uint64_t opaque_files;  /* a bit for each row of quirks */
} noted;

/* For variables_digest_others. The lock guards all of it. */
static struct {
    struct lock lock;
    bool known;
    uint64_t environment;
    uint64_t latest;
    struct digest history;
} others;

enum wish {
    WISH_NONE,
    WISH_KEYED,
    WISH_LEFT_OUT,
};

/* By a name's first three characters, a bit for each row of quirks that may list it. Most names have none. */
static uint16_t rows_by_beginning[BEGINNINGS];

static uint16_t *rows_for(const char *name)
{
    unsigned sum = 0;
    for (int i = 0; i < 3 && name[i]; i++)
        sum = sum * 37 + (unsigned char)name[i];
    return &rows_by_beginning[sum % BEGINNINGS];
}

static void note_beginnings(void)
{
    const struct quirks *row;
    for (unsigned number = 0; (row = quirks_row(number)); number++) {
        const char *lists[] = {row->opaque_variables, row->effect_variables, row->variables,
                               row->possible_variables};
        for (size_t i = 0; i < COUNT_OF(lists); i++) {
            for (const char *at = lists[i]; at; at = strchr(at + 1, ' '))
                *rows_for(at + (*at == ' ')) |= 1U << number;
        }
    }
}

/* "-X" excludes, and the first match decides. */
static enum wish wish_in(const char *patterns, struct span name)
{
    struct span rest = span_of_text(patterns), pattern;
    while (span_split(&rest, " ,:;\t\r\n", &pattern)) {
        bool excludes = *pattern.data == '-';
        if (quirks_match(span_of(pattern.data + excludes, pattern.size - excludes), name))
            return excludes ? WISH_LEFT_OUT : WISH_KEYED;
    }
    return WISH_NONE;
}

static bool is_off(const char *value)
{
    return !*value || strcmp(value, "0") == 0 || strcasecmp(value, "false") == 0;
}

static enum variables_role role_in_row(const struct quirks *row, struct span name, const char *value)
{
    if (quirks_match_any(row->opaque_variables, name))
        return is_off(value) ? VARIABLES_KEYED : VARIABLES_OPAQUE;
    if (quirks_match_any(row->effect_variables, name))
        return is_off(value) ? VARIABLES_HARMLESS : VARIABLES_EFFECT;
    if (quirks_match_any(row->variables, name))
        return VARIABLES_KEYED;
    return quirks_match_any(row->possible_variables, name) && !quirks_match_any(row->harmless_variables, name)
               ? VARIABLES_DIGESTED
               : VARIABLES_HARMLESS;
}

enum variables_role variables_role(const struct quirks *quirks, const char *assignment)
{
    struct span name = span_of(assignment, strcspn(assignment, "="));
    const char *value = assignment[name.size] ? assignment + name.size + 1 : "";
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, note_beginnings);
    enum variables_role role = VARIABLES_HARMLESS;
    bool is_known = quirks && *quirks->platform;
    for (unsigned rows = *rows_for(assignment); rows; rows = is_known ? 0 : rows & (rows - 1)) {
        const struct quirks *row = is_known ? quirks : quirks_row((unsigned)__builtin_ctz(rows));
        enum variables_role other = role_in_row(row, name, value);
        role = other > role ? other : role;
    }
    bool is_wanted = wish_in(settings.key_env, name) == WISH_KEYED && !wish_in(SECRETS, name);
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

static void list_present(char **environment, const struct quirks *quirks, struct buffer *out)
{
    struct buffer found = {.failed = !environment};
    for (char **slot = environment; slot && *slot; slot++) {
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

static uint64_t digest_environment(char **environment)
{
    uint64_t sum = 0;
    for (char **slot = environment; slot && *slot; slot++)
        sum += digest_short(*slot, strlen(*slot));
    return sum;
}

static uint64_t digest_if_other(const char *assignment)
{
    struct span name = span_of(assignment, strcspn(assignment, "="));
    bool is_other = !wish_in(settings.key_env, name) && !variables_steer(NULL, assignment) &&
                    !quirks_match_any(quirks_for("")->harmless_variables, name);
    return is_other ? digest_short(assignment, strlen(assignment)) : 0;
}

static void add_to_history(uint64_t environment, uint64_t sum)
{
    if (!others.known || others.latest != sum)
        others.history = digest_pair(others.history, digest_of(span_of(&sum, sizeof sum)));
    others.known = true;
    others.environment = environment;
    others.latest = sum;
}

/* Matching the names is slow, so it is done only when the environment has changed. */
bool variables_digest_others(struct digest *digest)
{
    char **environment = environment_with(NULL);
    if (!environment)
        return false;
    uint64_t now = digest_environment(environment), first = 0, latest = 0;
    lock_take(&others.lock);
    if (!others.known) {
        for (size_t at = 0; at < noted.all.size; at += strlen(noted.all.data + at) + 1)
            first += digest_if_other(noted.all.data + at);
        add_to_history(noted.environment, first);
    }
    if (others.environment != now) {
        for (char **slot = environment; *slot; slot++)
            latest += digest_if_other(*slot);
        add_to_history(now, latest);
    }
    *digest = others.history;
    lock_drop(&others.lock);
    free(environment);
    return !noted.all.failed;
}

static bool has_opaque_file(const struct quirks *quirks)
{
    return quirks->opaque_file && access(quirks->opaque_file, F_OK) == 0;
}

void variables_note(void)
{
    environment_expect_threads();
    char **environment = environment_with(NULL);
    noted.environment = digest_environment(environment);
    memset(&others, 0, sizeof others);
    buffer_free(&noted.steering);
    noted.opaque_files = 0;
    for (unsigned row = 0; quirks_row(row); row++)
        noted.opaque_files |= (uint64_t)has_opaque_file(quirks_row(row)) << row;
    list_present(environment, NULL, &noted.steering);
    buffer_free(&noted.all);
    noted.all.failed = !environment;
    for (char **slot = environment; slot && *slot; slot++)
        buffer_add(&noted.all, *slot, strlen(*slot) + 1);
    free(environment);
}

bool variables_list(const struct quirks *quirks, struct buffer *out)
{
    const struct buffer *all = &noted.steering;
    for (size_t at = 0; at < all->size; at += strlen(all->data + at) + 1) {
        if (variables_steer(quirks, all->data + at))
            buffer_add(out, all->data + at, strlen(all->data + at) + 1);
    }
    out->failed |= all->failed;
    char **environment = environment_with(NULL);
    bool same = environment && digest_environment(environment) == noted.environment;
    struct buffer now = {0};
    if (!same)
        list_present(environment, quirks, &now);
    out->failed |= now.failed;
    same = same || span_equal(buffer_span(&now), buffer_span(out));
    buffer_free(&now);
    free(environment);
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
