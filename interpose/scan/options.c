#include "scan/options.h"

#include "scan/lexer.h"

#include <string.h>

enum meaning {
    MEANS_FOLDER,
    MEANS_SOURCE_PATH,
    MEANS_FORCED_INCLUDE,
    MEANS_DEFINITION,
    MEANS_LANGUAGE,
    MEANS_UNKNOWN,
};

struct rule {
    const char *prefix;
    enum meaning meaning;
};

/* The first match counts. The value is the rest of the word, or else the next word. */
static const struct rule rules[] = {
    {"-D", MEANS_DEFINITION},
    {"--define-macro", MEANS_DEFINITION},
    {"-I", MEANS_FOLDER},
    {"-isystem-after", MEANS_FOLDER},
    {"-isystem", MEANS_FOLDER},
    {"-iquote", MEANS_FOLDER},
    {"-idirafter", MEANS_FOLDER},
    {"--include-directory-after", MEANS_FOLDER},
    {"--include-directory", MEANS_FOLDER},
    {"-include-", MEANS_UNKNOWN},
    {"--include-", MEANS_UNKNOWN},
    {"-include", MEANS_FORCED_INCLUDE},
    {"--include", MEANS_FORCED_INCLUDE},
    {"-imacros", MEANS_FORCED_INCLUDE},
    {"--imacros", MEANS_FORCED_INCLUDE},
    {"-cl-std", MEANS_LANGUAGE},
    {"-x", MEANS_LANGUAGE},
};

/* Options that read or write files in other ways, or that change how a text is lexed. */
static const char *const unknown_prefixes[] = {
    "@",
    "--",
    "-B",
    "-F",
    "-M",
    "-X",
    "-Wa,",
    "-Wl,",
    "-Wp,",
    "-i",
    "-add-plugin",
    "-ansi",
    "-c-isystem",
    "-cxx-isystem",
    "-dependency-",
    "-dump",
    "-fcxx-modules",
    "-fembed-",
    "-fimplicit-module",
    "-fmodule",
    "-fms-",
    "-fpass-plugin",
    "-fplugin",
    "-fprebuilt-",
    "-fprofile",
    "-fraw-string",
    "-fsanitize-",
    "-fsave-",
    "-ftime-trace",
    "-load",
    "-mlink-",
    "-mllvm",
    "-plugin",
    "-remap",
    "-resource-dir",
    "-save-temps",
    "-std=",
    "-traditional",
    "-working-directory",
};

/* The ways of splitting, by the characters that group or escape. */
static const struct splitting {
    const char *special;
    /* Only a space separates words, and so does each quote. */
    bool quotes_end_words;
} splittings[] = {{"", false}, {"\"", false}, {"\"\\", false}, {"\"'\\", false}, {"\"", true}};

/* The shell's way. The others may cut a quoted name into pieces that need not exist. */
#define USUAL_SPLITTING (&splittings[3])

struct words {
    struct span rest;
    const struct splitting *way;
    struct buffer word;
    struct options *options;
    struct notes *notes;
    struct buffer *movable;
};

static bool is_separator(const struct words *words, char c)
{
    return c == ' ' || c == '\0' || (c >= '\t' && c <= '\r' && !words->way->quotes_end_words);
}

static bool next_word(struct words *words, struct span *word)
{
    const char *at = words->rest.data, *end = at + words->rest.size;
    bool cuts = words->way->quotes_end_words;
    while (at < end && (is_separator(words, *at) || (cuts && end - at > 1 && at[0] == '"' && at[1] == '"')))
        at += *at == '"' ? 2 : 1;
    if (at == end)
        return false;
    char *out = words->word.data;
    for (char quote = 0; at < end && *at && (quote || !is_separator(words, *at)); at++) {
        bool special = (*at == '"' || *at == '\'' || *at == '\\') && strchr(words->way->special, *at);
        if (special && cuts && out > words->word.data) {
            at += quote != 0;
            break;
        }
        if (special && *at == '\\' && quote != '\'' && end - at > 1 && at[1])
            *out++ = *++at;
        else if (special && *at != '\\' && (!quote || quote == *at))
            quote = quote ? 0 : *at;
        else
            *out++ = *at;
    }
    words->rest = span_of(at, (size_t)(end - at));
    *word = span_of(words->word.data, (size_t)(out - words->word.data));
    return true;
}

static struct rule rule_for(struct span word)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (span_starts_with(word, rules[i].prefix))
            return rules[i];
    }
    /* Intel: the file that the source is said to come from. */
    if (span_is(word, "-s"))
        return (struct rule){"-s", MEANS_SOURCE_PATH};
    for (size_t i = 0; i < COUNT_OF(unknown_prefixes); i++) {
        if (span_starts_with(word, unknown_prefixes[i]))
            return (struct rule){"", MEANS_UNKNOWN};
    }
    return (struct rule){NULL, span_is(word, "-o") ? MEANS_UNKNOWN : MEANS_DEFINITION};
}

static void add_text(struct buffer *list, struct span text)
{
    buffer_add_span(list, text);
    buffer_add(list, "", 1);
}

static struct span without_equals(struct span value)
{
    return span_starts_with(value, "=") ? span_of(value.data + 1, value.size - 1) : value;
}

static void add_definition(struct options *options, enum definition_kind kind, struct span text)
{
    const char *equals = kind == DEFINITION_TAIL ? NULL : memchr(text.data, '=', text.size);
    size_t name_size = equals ? (size_t)(equals - text.data) : text.size;
    buffer_add(&options->definitions, &(char){(char)kind}, 1);
    buffer_add(&options->definitions, "x ", kind == DEFINITION_TAIL ? 2 : 0);
    buffer_add(&options->definitions, text.data, name_size);
    buffer_add(&options->definitions, " ", 1);
    add_text(&options->definitions,
             equals ? span_of(equals + 1, text.size - name_size - 1) : span_of_text("1"));
}

/* Whether an option is known to put no header's path into the code. */
static bool ignores_paths(struct span word)
{
    static const char *const prefixes[] = {"-D", "-U", "-I", "-O", "-W", "-cl-"};
    if (span_starts_with(word, "-cl-") && (span_contains(word, "debug") || span_contains(word, "line-info")))
        return false;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (span_starts_with(word, prefixes[i]))
            return true;
    }
    return span_is(word, "-w");
}

/* Any option that is not known to leave the predefined macros alone might, by choosing another target. */
static bool may_change_macros(struct span word)
{
    return span_starts_with(word, "-U") ||
           (span_starts_with(word, "-") && !span_starts_with(word, "-g") && !ignores_paths(word));
}

/* Drivers search the whole of the options for their own, and some hand them to a shell. */
static bool is_plain_absolute_path(struct span path)
{
    for (size_t i = 0; i < path.size; i++) {
        if (!lexer_is_word(path.data[i]) && !strchr("/.-+@", path.data[i]) &&
            (unsigned char)path.data[i] < 0x80)
            return false;
    }
    return span_starts_with(path, "/") && !span_contains(path, "$") && !span_contains(path, "-cl-") &&
           !span_contains(path, "-create-library");
}

static bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

/* Notes where the folder that has just been read stands in the text, if it stands there in one piece. */
static void add_movable(struct words *words, struct span folder)
{
    if (folder.size > 2 && is_quote(folder.data[0]) && folder.data[folder.size - 1] == folder.data[0])
        folder = span_of(folder.data + 1, folder.size - 2);
    const char *end = words->rest.data - is_quote(words->rest.data[-1]);
    if (is_plain_absolute_path(folder) && span_equal(folder, span_of(end - folder.size, folder.size)))
        buffer_add(words->movable, &(struct span){end - folder.size, folder.size}, sizeof folder);
}

static void apply(struct words *words, struct rule rule, struct span value)
{
    struct options *options = words->options;
    bool usual = words->way == USUAL_SPLITTING;
    const char *slash = memrchr(value.data, '/', value.size);
    if (rule.meaning == MEANS_FOLDER) {
        /* A leading "=" joins a long option to its value, or stands for the system root, or for itself. */
        add_text(&options->folders, value);
        if (span_starts_with(value, "="))
            add_text(&options->folders, without_equals(value));
        if (words->movable && strcmp(rule.prefix, "-I") == 0)
            add_movable(words, value);
    } else if (rule.meaning == MEANS_SOURCE_PATH && slash) {
        add_text(&options->folders, span_of(value.data, (size_t)(slash + 1 - value.data)));
    } else if (rule.meaning == MEANS_FORCED_INCLUDE) {
        notes_add_name(words->notes, value, USE_AS_SOURCE);
        notes_add_name(words->notes, without_equals(value), USE_AS_SOURCE | (usual ? USE_ALWAYS : 0));
    } else if (rule.meaning == MEANS_DEFINITION) {
        add_definition(options, usual ? DEFINITION_CERTAIN : DEFINITION_POSSIBLE, without_equals(value));
    } else if (rule.meaning == MEANS_LANGUAGE) {
        words->notes->cxx |= span_contains(value, "++");
        words->notes->ignores_conditions |= words->notes->cxx || strcmp(rule.prefix, "-x") == 0;
    }
}

static void read_words(struct words *words)
{
    for (struct span word; next_word(words, &word);) {
        struct rule rule = rule_for(word);
        words->notes->result.sees_paths |= !ignores_paths(word);
        words->notes->result.debug |= span_starts_with(word, "-g");
        if (rule.meaning == MEANS_UNKNOWN) {
            notes_refuse(words->notes, REASON_UNKNOWN_OPTION, word);
        } else if (!rule.prefix) {
            words->notes->ignores_conditions |= may_change_macros(word);
            add_definition(words->options, DEFINITION_TAIL, word);
        } else {
            struct span value = span_of(word.data + strlen(rule.prefix), word.size - strlen(rule.prefix));
            if (value.size || next_word(words, &value))
                apply(words, rule, value);
        }
    }
}

static bool all_ways_agree(const struct options *options, struct span text)
{
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == '"' || c == '\'' || c == '\\' || (options->quotes_end_words && c >= '\t' && c <= '\r'))
            return false;
    }
    return true;
}

void options_read(struct options *options, struct notes *notes, struct span text, struct buffer *movable)
{
    if (!text.size)
        return;
    bool all_agree = all_ways_agree(options, text), is_first = true, same_folders = true;
    struct buffer by_later_way = {0};
    struct words words = {.options = options, .notes = notes};
    options->ambiguous |= !all_agree;
    if (!buffer_extend(&words.word, text.size)) {
        notes_refuse(notes, REASON_NO_MEMORY, span_of_text(""));
        return;
    }
    for (words.way = splittings; words.way < splittings + COUNT_OF(splittings); words.way++) {
        if (all_agree ? words.way != USUAL_SPLITTING
                      : words.way->quotes_end_words && !options->quotes_end_words)
            continue;
        words.rest = text;
        words.movable = is_first || !movable ? movable : &by_later_way;
        buffer_truncate(&by_later_way, 0);
        read_words(&words);
        /* A folder can move only if no way takes it for something else, such as a part of a definition. */
        same_folders &= is_first || !movable || span_equal(buffer_span(movable), buffer_span(&by_later_way));
        is_first = false;
    }
    if (by_later_way.failed)
        notes_refuse(notes, REASON_NO_MEMORY, span_of_text(""));
    if (!same_folders)
        buffer_truncate(movable, 0);
    buffer_free(&by_later_way);
    buffer_free(&words.word);
}

bool options_failed(const struct options *options)
{
    return options->folders.failed || options->definitions.failed;
}

void options_free(struct options *options)
{
    buffer_free(&options->folders);
    buffer_free(&options->definitions);
}
