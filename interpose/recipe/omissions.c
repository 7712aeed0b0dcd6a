#include "recipe/omissions.h"

#include "driver/opencl.h"

#include <string.h>

/* PyOpenCL's line is the start, 32 hexadecimal digits, and the end. Its empty line ends any splice or //
 * comment before it, and it has no bracket that could make the name a macro's argument. */
#define LINE_START "\n\n__constant int " OMISSIONS_NAME_PREFIX
#define LINE_END " = 0;"
#define DIGIT_COUNT 32

/* In the log of Intel's CPU runtime. */
#define ECHO_LABEL "\nOptions used by backend compiler: "

#define PLACEHOLDER_START "<folder-"
#define BLANKS " \t\n\v\f\r"

static struct span between(const char *start, const char *end)
{
    return span_of(start, (size_t)(end - start));
}

/* Absent if the source does not end in PyOpenCL's line. */
static struct span random_digits(struct span source)
{
    size_t size = strlen(LINE_START) + DIGIT_COUNT + strlen(LINE_END);
    if (source.size < size)
        return span_of(NULL, 0);
    const char *line = source.data + source.size - size, *digits = line + strlen(LINE_START);
    bool exact = memcmp(line, LINE_START, strlen(LINE_START)) == 0 &&
                 memcmp(digits + DIGIT_COUNT, LINE_END, strlen(LINE_END)) == 0 &&
                 strspn(digits, "0123456789abcdef") == DIGIT_COUNT;
    return exact ? span_of(digits, DIGIT_COUNT) : span_of(NULL, 0);
}

struct span omissions_strip_name(struct span source)
{
    struct span digits = random_digits(source);
    return digits.data ? between(source.data, digits.data - strlen(LINE_START)) : source;
}

/* A source that really ended there would be a bypass, so this digest is no other source's. */
void omissions_add_name(struct omissions *omissions, struct span source)
{
    omissions->bits |= OMIT_NAME;
    fields_add_digest(&omissions->replacements, MANIFEST_SOURCE,
                      digest_of(between(source.data, random_digits(source).data)));
}

/* The name is for people: MANIFEST_LOOKUPS says where the file was found. */
static void add_file(struct buffer *out, struct span file, const struct span *folders, size_t count)
{
    struct span path = fields_find(file, PAIR_NAME);
    size_t number = 0, size = 0;
    for (size_t i = 0; i < count; i++) {
        struct span folder = folders[i];
        folder.size -= folder.data[folder.size - 1] == '/';
        if (folder.size > size && folder.size < path.size && path.data[folder.size] == '/' &&
            memcmp(folder.data, path.data, folder.size) == 0) {
            number = i + 1;
            size = folder.size;
        }
    }
    size_t pair = fields_open(out, MANIFEST_FILE), name = fields_open(out, PAIR_NAME);
    if (number)
        buffer_printf(out, PLACEHOLDER_START "%zu>", number);
    buffer_add(out, path.data + size, path.size - size);
    fields_close(out, name);
    fields_add(out, PAIR_VALUE, fields_find(file, PAIR_VALUE));
    fields_close(out, pair);
}

void omissions_add_folders(struct omissions *omissions, struct span options, struct span folders,
                           struct span files, struct digest lookups)
{
    struct buffer *out = &omissions->replacements;
    const struct span *each = (const struct span *)folders.data;
    size_t count = folders.size / sizeof *each, opened = fields_open(out, MANIFEST_OPTIONS);
    const char *at = options.data;
    for (size_t i = 0; i < count; i++) {
        buffer_add_span(out, between(at, each[i].data));
        buffer_printf(out, PLACEHOLDER_START "%zu>", i + 1);
        at = each[i].data + each[i].size;
    }
    buffer_add_span(out, between(at, options.data + options.size));
    fields_close(out, opened);
    FIELDS_EACH (file, files)
        add_file(out, file.value, each, count);
    fields_add_digest(out, MANIFEST_LOOKUPS, lookups);
    omissions->bits |= OMIT_FOLDERS;
}

static bool is_replaced(const struct omissions *omissions, uint32_t tag)
{
    bool has_paths = tag == MANIFEST_OPTIONS || tag == MANIFEST_FILE || tag == MANIFEST_LOOKUPS;
    return omissions->bits & ((tag == MANIFEST_SOURCE ? OMIT_NAME : 0) | (has_paths ? OMIT_FOLDERS : 0) |
                              (tag == MANIFEST_DIRECTORY ? OMIT_DIRECTORY : 0));
}

void omissions_write_manifest(const struct omissions *omissions, struct buffer *out)
{
    FIELDS_EACH (field, buffer_span(&omissions->literal)) {
        if (!is_replaced(omissions, field.tag))
            fields_add(out, field.tag, field.value);
    }
    FIELDS_EACH (field, buffer_span(&omissions->replacements)) {
        if (is_replaced(omissions, field.tag))
            fields_add(out, field.tag, field.value);
    }
    out->failed |= omissions->literal.failed || omissions->replacements.failed;
}

/* Where a log repeats the options, on a line of their own; absent if it does not. */
static struct span find_echo(struct span log, struct span options)
{
    const char *label = log.size ? memmem(log.data, log.size, ECHO_LABEL, strlen(ECHO_LABEL)) : NULL;
    struct span rest = label ? between(label + strlen(ECHO_LABEL), log.data + log.size) : span_of(NULL, 0);
    bool same = rest.size > options.size && rest.data[options.size] == '\n' &&
                span_equal(span_of(rest.data, options.size), options);
    return same ? span_of(rest.data, options.size) : span_of(NULL, 0);
}

void omissions_restate_log(struct span log, struct span stored_options, struct span options,
                           struct buffer *out)
{
    struct span echo = find_echo(log, stored_options);
    if (echo.data) {
        buffer_add_span(out, between(log.data, echo.data));
        buffer_add_span(out, options);
        log = between(echo.data + echo.size, log.data + log.size);
    }
    buffer_add_span(out, log);
}

static bool has(struct span whole, struct span part)
{
    return whole.size && memmem(whole.data, whole.size, part.data, part.size);
}

/* An answer starts with the name of its query. */
static bool answers_to(const struct field *field, uint32_t query)
{
    return field->tag == ANSWERS_ANSWER && field->value.size >= sizeof query &&
           memcmp(field->value.data, &query, sizeof query) == 0;
}

/* The options and their echo do not count: a hit gives the application's own. */
static bool answers_show(struct span body, struct span text)
{
    struct span options = fields_find(fields_find(body, RECORD_RECIPE), RECIPE_OPTIONS);
    FIELDS_EACH (field, fields_find(body, RECORD_ANSWERS)) {
        struct span all = field.value;
        struct span echo =
            answers_to(&field, CL_PROGRAM_BUILD_LOG) ? find_echo(all, options) : span_of(NULL, 0);
        bool shows = echo.data ? has(between(all.data, echo.data), text) ||
                                     has(between(echo.data + echo.size, all.data + all.size), text)
                               : has(all, text);
        if (shows && !answers_to(&field, CL_PROGRAM_BUILD_OPTIONS))
            return true;
    }
    return false;
}

static bool answers_show_a_folder(struct span body, struct span options)
{
    for (struct span word; span_split(&options, BLANKS, &word);) {
        if (span_starts_with(word, "-I"))
            word = span_of(word.data + 2, word.size - 2);
        if (word.size > 2 && (*word.data == '"' || *word.data == '\''))
            word = span_of(word.data + 1, word.size - 2);
        while (word.size > 1 && word.data[word.size - 1] == '/')
            word.size--;
        if (span_starts_with(word, "/") && answers_show(body, word))
            return true;
    }
    return false;
}

unsigned omissions_shown_by(const struct omissions *omissions, struct span body)
{
    struct span recipe = fields_find(body, RECORD_RECIPE), ours = buffer_span(&omissions->literal);
    struct span source = fields_find(recipe, RECIPE_SOURCE), options = fields_find(recipe, RECIPE_OPTIONS);
    struct span digits = omissions->bits & OMIT_NAME ? random_digits(source) : span_of(NULL, 0);
    bool name = digits.data && answers_show(body, digits) &&
                !digest_equal(digest_of(source), fields_digest(ours, MANIFEST_SOURCE));
    bool folders = omissions->bits & OMIT_FOLDERS &&
                   !span_equal(options, fields_find(ours, MANIFEST_OPTIONS)) &&
                   answers_show_a_folder(body, options);
    struct span theirs = fields_find(body, RECORD_DIRECTORY);
    bool directory = omissions->bits & OMIT_DIRECTORY && theirs.size &&
                     !span_equal(theirs, fields_find(ours, MANIFEST_DIRECTORY)) && answers_show(body, theirs);
    return (name ? OMIT_NAME : 0) | (folders ? OMIT_FOLDERS : 0) | (directory ? OMIT_DIRECTORY : 0);
}

/* Placeholders and folders have no blanks, so the two texts of options have the same words otherwise. */
static struct span folder_behind(struct span placeholder, struct span keyed_options, struct span options)
{
    for (struct span keyed, word;
         span_split(&keyed_options, BLANKS, &keyed) && span_split(&options, BLANKS, &word);) {
        const char *found = memmem(keyed.data, keyed.size, placeholder.data, placeholder.size);
        /* Around it, -I and quotes are the same in both. */
        if (found && word.size + placeholder.size > keyed.size)
            return span_of(word.data + (found - keyed.data), word.size + placeholder.size - keyed.size);
    }
    return placeholder;
}

void omissions_spell(struct span text, struct span keyed_options, struct span options, struct buffer *out)
{
    while (span_contains(text, PLACEHOLDER_START)) {
        const char *end = text.data + text.size;
        const char *open = memmem(text.data, text.size, PLACEHOLDER_START, strlen(PLACEHOLDER_START));
        const char *close = memchr(open, '>', (size_t)(end - open));
        if (!close)
            break;
        struct span folder = folder_behind(between(open, close + 1), keyed_options, options);
        buffer_add_span(out, between(text.data, open));
        text = between(close + 1, end);
        folder.size -= span_starts_with(text, "/") && folder.size && folder.data[folder.size - 1] == '/';
        buffer_add_span(out, folder);
    }
    buffer_add_span(out, text);
}

void omissions_move(struct span keyed_options, struct span options, const char *root, struct buffer *out)
{
    struct buffer moved = {0};
    for (size_t at = 0; at < keyed_options.size; at++) {
        if (span_starts_with(span_of(keyed_options.data + at, keyed_options.size - at), PLACEHOLDER_START))
            buffer_add_span(&moved, span_of_text(root));
        buffer_add(&moved, keyed_options.data + at, 1);
    }
    omissions_spell(buffer_span(&moved), keyed_options, options, out);
    out->failed |= moved.failed;
    buffer_free(&moved);
}

void omissions_free(struct omissions *omissions)
{
    buffer_free(&omissions->literal);
    buffer_free(&omissions->replacements);
    omissions->bits = 0;
}
