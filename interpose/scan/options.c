#include "scan/options.h"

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

/* The characters that group or escape, for each way of splitting. The last is the shell's. */
static const char *const splittings[] = {"", "\"", "\"\\", "\"'\\"};

struct words {
    struct span rest;
    const char *special;
    struct buffer word;
};

static bool is_separator(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r') || c == '\0';
}

static bool next_word(struct words *words, struct span *word)
{
    const char *at = words->rest.data, *end = at + words->rest.size;
    while (at < end && is_separator(*at))
        at++;
    if (at == end)
        return false;
    char *out = words->word.data;
    for (char quote = 0; at < end && *at && (quote || !is_separator(*at)); at++) {
        bool special = (*at == '"' || *at == '\'' || *at == '\\') && strchr(words->special, *at);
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

static void apply(struct scan_notes *notes, enum meaning meaning, struct span value, unsigned use,
                  struct scan_options *options)
{
    const char *slash = memrchr(value.data, '/', value.size);
    if (meaning == MEANS_FOLDER) {
        /* A leading "=" joins a long option to its value, or stands for the system root, or for itself. */
        add_text(&options->folders, value);
        add_text(&options->folders, without_equals(value));
    } else if (meaning == MEANS_SOURCE_PATH && slash) {
        add_text(&options->folders, span_of(value.data, (size_t)(slash + 1 - value.data)));
    } else if (meaning == MEANS_FORCED_INCLUDE) {
        scan_add_name(notes, value, SCAN_AS_SOURCE);
        scan_add_name(notes, without_equals(value), use);
    } else if (meaning == MEANS_DEFINITION) {
        add_text(&options->definitions, without_equals(value));
    } else if (meaning == MEANS_LANGUAGE) {
        notes->cxx |= span_contains(value, "++");
    }
}

static void read_words(struct scan_notes *notes, struct words *words, unsigned use,
                       struct scan_options *options)
{
    for (struct span word; next_word(words, &word);) {
        struct rule rule = rule_for(word);
        if (rule.meaning == MEANS_UNKNOWN) {
            scan_refuse(notes, REASON_UNKNOWN_OPTION, word);
        } else if (!rule.prefix) {
            /* To a driver that does not split here, this is more of the definition before it. */
            buffer_add(&options->definitions, "x ", 2);
            add_text(&options->definitions, word);
        } else {
            struct span value = span_of(word.data + strlen(rule.prefix), word.size - strlen(rule.prefix));
            if (value.size || next_word(words, &value))
                apply(notes, rule.meaning, value, use, options);
        }
    }
}

void scan_read_options(struct scan_notes *notes, struct span text, struct scan_options *options)
{
    struct words words = {0};
    if (!text.size)
        return;
    if (!buffer_extend(&words.word, text.size)) {
        scan_refuse(notes, REASON_NO_MEMORY, span_of_text(""));
        return;
    }
    bool all_agree = !span_contains(text, "\"") && !span_contains(text, "'") && !span_contains(text, "\\");
    size_t last = COUNT_OF(splittings) - 1;
    for (size_t i = all_agree ? last : 0; i <= last; i++) {
        words.rest = text;
        words.special = splittings[i];
        /* The cruder ways cut a quoted name into pieces that need not exist. */
        read_words(notes, &words, SCAN_AS_SOURCE | (i == last ? SCAN_ALWAYS : 0), options);
    }
    buffer_free(&words.word);
}
