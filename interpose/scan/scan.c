/* The walk over texts. It keeps a list of work and does not recurse, since a thread's stack may be small. */
#include "scan/scan.h"

#include "base/process.h"
#include "scan/assembly.h"
#include "scan/conditions.h"
#include "scan/expand.h"
#include "scan/options.h"
#include "scan/search.h"
#include "scan/text.h"
#include "scan/words.h"

#include <stdio.h>

/* The characters that the expansion of all include names may handle. */
#define EXPANSION_LIMIT ((size_t)16 << 20)

/* An include whose name a macro gives. */
struct macro_include {
    struct line line;
    const struct unit *from;
};

struct walk {
    const struct scan_input *input;
    struct notes notes;
    struct options options;
    struct search search;
    size_t units_read;
    struct macros macros;
    struct buffer macro_includes;
    size_t budget;
};

/* What the names of one macro_include have led to. */
struct attempt {
    struct walk *walk;
    const struct macro_include *include;
    bool found;
    bool lacks_one;
};

static bool is_stopped(struct walk *walk)
{
    if (notes_failed(&walk->notes) || options_failed(&walk->options) || search_failed(&walk->search) ||
        macros_failed(&walk->macros) || walk->macro_includes.failed)
        notes_refuse(&walk->notes, REASON_NO_MEMORY, span_of_text(""));
    return walk->notes.result.reason;
}

/* Takes the next text off a list of texts that each end in a NUL. */
static struct span take_text(struct span *list)
{
    struct span text = span_of_text(list->data);
    *list = span_of(list->data + text.size + 1, list->size - text.size - 1);
    return text;
}

static unsigned take_byte(struct span *list)
{
    list->size--;
    return (unsigned char)*list->data++;
}

static void read_options(struct walk *walk, const struct unit *source)
{
    const struct scan_input *input = walk->input;
    walk->options.quotes_end_words = input->quotes_end_words;
    for (size_t i = 0; i < input->option_count; i++)
        options_read(&walk->options, &walk->notes, input->options[i], i ? NULL : input->movable);
    walk->search.keeps_lookups =
        !walk->notes.result.sees_paths && input->movable && input->movable->size && !input->movable->failed;
    search_add_folder(&walk->search, span_of_text("."));
    for (struct span list = buffer_span(&walk->options.folders); list.size && !is_stopped(walk);)
        search_add_folder(&walk->search, take_text(&list));
    for (struct span list = span_of_text(input->implied_headers), name;
         walk->options.folders.size && span_split(&list, " ", &name);)
        search_for(&walk->search, source, name, USE_AS_SOURCE);
    for (struct span list = input->folders, folder; span_split(&list, ":", &folder);)
        search_add_folder(&walk->search, folder);
    for (struct span list = buffer_span(&walk->options.definitions); list.size && !is_stopped(walk);) {
        enum definition_kind kind = take_byte(&list);
        struct span text = take_text(&list);
        text_read_definition(&walk->notes, text);
        /* Options from a variable may take the place of the application's, or be meant for another step. */
        conditions_note_option(&walk->notes, text,
                               kind == DEFINITION_CERTAIN && !walk->options.ambiguous &&
                                   input->option_count == 1);
        struct line line = {text, notes_dialects(&walk->notes, text), kind == DEFINITION_CERTAIN};
        if (kind != DEFINITION_TAIL)
            buffer_add(&walk->notes.definitions, &line, sizeof line);
    }
}

static void read_unit(struct walk *walk, const struct unit *unit)
{
    struct notes *notes = &walk->notes;
    text_read_source(notes, unit->text);
    for (struct span names = buffer_span(&notes->names); names.size && !is_stopped(walk);) {
        unsigned use = take_byte(&names) & (unit->use & USE_ALWAYS ? ~0U : USE_AS_SOURCE);
        bool is_needed = use & USE_ALWAYS || walk->input->has_unknown_folders;
        struct span name = take_text(&names);
        if (!search_for(&walk->search, unit, name, use) && is_needed && !is_stopped(walk))
            notes_refuse(notes, REASON_HEADER_NOT_FOUND, name);
    }
    const struct line *lines = (const struct line *)notes->macro_includes.data;
    for (size_t i = 0; i < notes->macro_includes.size / sizeof *lines; i++)
        buffer_add(&walk->macro_includes, &(struct macro_include){lines[i], unit},
                   sizeof(struct macro_include));
    buffer_truncate(&notes->names, 0);
    buffer_truncate(&notes->macro_includes, 0);
}

static bool has_unread_unit(struct walk *walk)
{
    return !is_stopped(walk) && walk->units_read < walk->search.queue.size / sizeof(struct unit *);
}

static void follow_expanded(const struct expanded *name, void *context)
{
    struct attempt *attempt = context;
    const struct macro_include *include = attempt->include;
    unsigned always = name->certain && include->line.certain ? include->from->use & USE_ALWAYS : 0;
    bool found = search_for(&attempt->walk->search, include->from, name->name, USE_AS_SOURCE | always);
    attempt->found |= found;
    /* A likely name that is not there suggests that the compiler has a macro for one of its words. */
    attempt->lacks_one |=
        !found && name->certain && (name->has_unknown_word || attempt->walk->input->has_unknown_folders);
}

static void refuse_include(struct walk *walk, enum reason reason, const struct line *line)
{
    char detail[sizeof walk->notes.result.detail];
    size_t size = line->text.size < sizeof detail ? line->text.size : sizeof detail;
    snprintf(detail, sizeof detail, "#include%.*s", (int)size, line->text.data);
    if (!is_stopped(walk))
        notes_refuse(&walk->notes, reason, span_of_text(detail));
}

/* Follows the macro includes from number `first` on. Returns one whose files were not found, or NULL. */
static const struct line *follow_macros(struct walk *walk, size_t first)
{
    const struct line *definitions = (const struct line *)walk->notes.definitions.data, *unproved = NULL;
    for (size_t i = 0; i < walk->notes.definitions.size / sizeof *definitions; i++)
        macros_define(&walk->macros, &definitions[i]);
    buffer_truncate(&walk->notes.definitions, 0);
    const struct macro_include *includes = (const struct macro_include *)walk->macro_includes.data;
    size_t count = includes ? walk->macro_includes.size / sizeof *includes : 0;
    for (size_t i = first; i < count && !is_stopped(walk); i++) {
        struct attempt attempt = {.walk = walk, .include = &includes[i]};
        const struct line *line = &includes[i].line;
        enum reason reason = expand_include(&walk->macros, line, &walk->budget, follow_expanded, &attempt);
        if (reason)
            refuse_include(walk, reason, line);
        else if (!unproved && (!attempt.found || attempt.lacks_one))
            unproved = line;
    }
    return unproved;
}

/* A header that a macro names may define more macros. So the walk ends only when a round over all macro
 * includes finds nothing new. Rounds before that take just the new includes, which keeps a chain linear. */
static void read_all(struct walk *walk)
{
    for (size_t followed = 0;;) {
        while (has_unread_unit(walk))
            read_unit(walk, ((struct unit **)walk->search.queue.data)[walk->units_read++]);
        size_t count = walk->macro_includes.size / sizeof(struct macro_include);
        if (!count || is_stopped(walk))
            return;
        size_t first = followed < count ? followed : 0;
        const struct line *unproved = follow_macros(walk, first);
        followed = count;
        if (first || has_unread_unit(walk))
            continue;
        if (unproved)
            refuse_include(walk, REASON_MACRO_INCLUDE, unproved);
        return;
    }
}

struct scan_result scan_includes(const struct scan_input *input)
{
    KEEP_ERRNO;
    struct walk walk = {.input = input, .budget = EXPANSION_LIMIT};
    walk.notes.macros = input->macros;
    walk.macros.predefined = input->macros.possible;
    walk.search.tree.input = input;
    walk.search.tree.notes = &walk.notes;
    struct unit source = {.path = span_of_text(""),
                          .text = input->source.data ? input->source : span_of_text("")};
    read_options(&walk, &source);
    /* The source is first, so the forced includes that the options have named count as its own. */
    search_enqueue(&walk.search, &source, USE_AS_SOURCE | USE_ALWAYS);
    search_add_embedded(&walk.search);
    read_all(&walk);
    if (!is_stopped(&walk))
        conditions_check(&walk.notes);
    if (walk.notes.ignores_conditions && walk.notes.used_conditions) {
        walk.units_read = 0;
        buffer_truncate(&walk.search.expected, 0);
        read_all(&walk);
    }
    if (input->tried)
        buffer_add_span(input->tried, buffer_span(&walk.search.expected));
    if (!is_stopped(&walk)) {
        words_check_pasting(&walk.notes, input->prefix);
        assembly_check(&walk.notes);
    }
    if (walk.notes.searches_on)
        walk.notes.result.same_folders = search_same_folders(&walk.search);
    if (!is_stopped(&walk) && walk.search.keeps_lookups && !walk.notes.result.sees_paths)
        walk.notes.result.lookups = digest_of(buffer_span(&walk.search.lookups));
    else if (input->movable)
        buffer_truncate(input->movable, 0);
    notes_free(&walk.notes);
    options_free(&walk.options);
    search_free(&walk.search);
    macros_free(&walk.macros);
    buffer_free(&walk.macro_includes);
    return walk.notes.result;
}
