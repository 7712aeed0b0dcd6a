#include "base/syntax.h"

#include "base/environment.h"
#include "base/files.h"
#include "base/spelling.h"
#include "base/units.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

struct span syntax_plain_switch(struct span text)
{
    if (spelling_is(text, "1") || spelling_is(text, "true") || spelling_is(text, "yes"))
        return span_of_text("on");
    if (spelling_is(text, "0") || spelling_is(text, "false") || spelling_is(text, "no"))
        return span_of_text("off");
    return text;
}

bool syntax_parse(const struct setting_type *type, struct span text, void *value)
{
    if (!type->choices)
        return type->parse(text, value);
    for (const struct choice *choice = type->choices; choice->word; choice++) {
        if (spelling_is(syntax_plain_switch(text), choice->word)) {
            *(int *)value = choice->value;
            return true;
        }
    }
    return false;
}

void syntax_show(const struct setting_type *type, const void *value, struct buffer *out)
{
    const struct choice *choice = type->choices;
    while (choice && choice->value != *(const int *)value)
        choice++;
    if (choice)
        buffer_printf(out, "%s", choice->word);
    else
        type->show(value, out);
}

static bool parse_size(struct span text, void *value)
{
    /* Zero could mean "no limit" or "keep nothing"; do not guess. */
    return units_parse(text, units_of_size, value) && *(uint64_t *)value > 0;
}

static void show_size(const void *value, struct buffer *out)
{
    units_show(*(const uint64_t *)value, units_of_size, out);
}

static bool parse_expiry(struct span text, void *value)
{
    uint64_t seconds = 0;
    bool valid = spelling_is(syntax_plain_switch(text), "off") || spelling_is(text, "never") ||
                 (units_parse(text, units_of_time, &seconds) && seconds > 0 && seconds <= INT_MAX);
    *(int *)value = (int)seconds;
    return valid;
}

static void show_expiry(const void *value, struct buffer *out)
{
    if (*(const int *)value)
        units_show((uint64_t) * (const int *)value, units_of_time, out);
    else
        buffer_printf(out, "off");
}

static bool parse_text(struct span text, void *value)
{
    *(const char **)value = span_copy(text);
    return true;
}

static void show_text(const void *value, struct buffer *out)
{
    buffer_add_span(out, span_of_text(*(const char *const *)value));
}

/* Dockerfiles and unit files leave "~" to us. */
static bool add_absolute(struct buffer *out, struct span path)
{
    FILES_PATH(here);
    if (span_is(path, "~") || span_starts_with(path, "~/")) {
        const char *home = environment_get("HOME");
        if (!home || *home != '/')
            return false;
        buffer_printf(out, "%s", home);
        path = span_of(path.data + 1, path.size - 1);
    } else if (!span_starts_with(path, "/")) {
        if (!(here && getcwd(here, PATH_MAX)))
            return false;
        buffer_printf(out, "%s/", here);
    }
    while (path.size > 1 && path.data[path.size - 1] == '/')
        path.size--;
    buffer_add_span(out, path);
    return !out->failed && path.size < PATH_MAX / 2;
}

static bool keep_text(void *value, struct buffer *text, bool valid)
{
    if (!valid)
        buffer_free(text);
    *(const char **)value = text->data;
    return valid;
}

static bool parse_path(struct span text, void *value)
{
    struct buffer path = {0};
    return keep_text(value, &path, add_absolute(&path, text));
}

static bool parse_paths(struct span text, void *value)
{
    struct buffer paths = {0};
    bool valid = true;
    for (struct span path; valid && span_split(&text, ":", &path);) {
        if (!span_trim(path).size)
            continue;
        buffer_add(&paths, ":", paths.size > 0);
        valid = add_absolute(&paths, span_trim(path));
    }
    return keep_text(value, &paths, valid);
}

static bool parse_log(struct span text, void *value)
{
    struct span word = syntax_plain_switch(text);
    if (spelling_is(word, "off"))
        return parse_text(span_of_text(NULL), value);
    if (spelling_is(word, "on") || spelling_is(word, "stderr"))
        return parse_text(span_of_text("stderr"), value);
    /* Standard output is the application's, and a file of that name is not what was meant. */
    return !spelling_is(word, "stdout") && !spelling_is(word, "-") && parse_path(text, value);
}

static void show_log(const void *value, struct buffer *out)
{
    const char *log = *(const char *const *)value;
    buffer_printf(out, "%s", log ? log : "off");
}

static bool parse_url(struct span text, void *value)
{
    const char *end = memmem(text.data, text.size, "://", 3);
    struct span scheme = span_of(text.data, end ? (size_t)(end - text.data) : 0);
    if (spelling_is(syntax_plain_switch(text), "off"))
        return true;
    static const char *const schemes[] = {"s3", "redis", "rediss", "http", "https"};
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        if (spelling_is(scheme, schemes[i]))
            return text.size > scheme.size + 3 && parse_text(text, value);
    }
    return false;
}

/* The user and password are secret, and so is a query, where object stores keep their tokens. */
static void show_url(const void *value, struct buffer *out)
{
    const char *url = *(const char *const *)value;
    if (!url)
        return;
    const char *host = strstr(url, "://") + 3, *query = strchr(host, '?'), *at = strrchr(host, '@');
    buffer_add(out, url, (size_t)(host - url));
    if (at && query && query < at) {
        buffer_printf(out, "***");
        return;
    }
    host = at ? at : host;
    buffer_printf(out, "%s%.*s%s", at ? "***" : "", (int)strcspn(host, "?"), host, query ? "?***" : "");
}

/* It goes into a header, so a line break must not get through. People copy the header's first word with it.
 */
static bool parse_token(struct span text, void *value)
{
    struct span rest = text, first;
    if (span_split(&rest, " ", &first) && spelling_is(first, "bearer"))
        text = span_trim(rest);
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] <= ' ' || text.data[i] > '~')
            return false;
    }
    return text.size && parse_text(text, value);
}

static void show_token(const void *value, struct buffer *out)
{
    buffer_printf(out, "%s", *(const char *const *)value ? "***" : "");
}

static const struct choice switch_choices[] = {{"off", 0}, {"on", 1}, {0}};

const struct setting_type syntax_switch = {.expected = "on or off", .choices = switch_choices};
const struct setting_type syntax_size = {parse_size, show_size,
                                         .expected = "a size above 0, such as 500M or 1.5 GiB"};
const struct setting_type syntax_expiry = {
    parse_expiry, show_expiry, .expected = "off, or a time of up to 68 years, such as 12h or 30 days"};
const struct setting_type syntax_names = {parse_text, show_text,
                                          .expected = "names, separated by commas or spaces"};
const struct setting_type syntax_path = {parse_path, show_text, "a path", .has_paths = true};
const struct setting_type syntax_paths = {parse_paths, show_text, "paths, separated by colons",
                                          .has_paths = true};
const struct setting_type syntax_log = {parse_log, show_log, "off, stderr or a path", .has_paths = true};
const struct setting_type syntax_url = {
    parse_url, show_url, "an s3://, redis://, rediss://, http:// or https:// URL", .has_secrets = true};
const struct setting_type syntax_token = {parse_token, show_token, "a token, without spaces or line breaks",
                                          .has_secrets = true};
