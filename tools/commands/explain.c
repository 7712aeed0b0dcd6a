#include "base/clock.h"
#include "base/settings.h"
#include "recipe/record.h"
#include "store/journal.h"
#include "tools/commands/commands.h"
#include "tools/commands/describe.h"
#include "tools/commands/history.h"
#include "tools/common/catalog.h"
#include "tools/common/cli.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_COUNT 20

struct request {
    bool json;
    size_t count;
};

/* A build in the journal. */
struct note {
    struct span sealed;
    enum outcome outcome;
    enum reason reason;
    bool missed_before;
    enum reason failure; /* why an earlier miss of the key stored nothing, if that is known */
    /* How many notes up to this one say the same. It is 0 if a later one does, and stands for this one. */
    size_t times;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == 'n')
        request->count = cli_parse_count(state, "--last", argument);
    request->json |= key == CLI_KEY_JSON;
    return key == 'n' || key == CLI_KEY_JSON ? 0 : ARGP_ERR_UNKNOWN;
}

static struct span field_of(const struct note *note, enum record_tag tag)
{
    return fields_find(entry_body(note->sealed), tag);
}

static GArray *read_notes(struct span journal)
{
    GArray *notes = g_array_new(false, false, sizeof(struct note));
    g_autoptr(GHashTable) missed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) failures = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (struct note note = {.times = 1}; entry_next(&journal, &note.sealed);) {
        note.outcome = outcome_named(field_of(&note, RECORD_OUTCOME));
        note.reason = reason_named(field_of(&note, RECORD_REASON));
        note.missed_before = note.outcome == OUTCOME_MISS &&
                             !g_hash_table_add(missed, g_strdup(digest_text(entry_key(note.sealed)).text));
        if (note.outcome == OUTCOME_BYPASS)
            g_hash_table_insert(failures, g_strdup(digest_text(entry_key(note.sealed)).text),
                                GINT_TO_POINTER(note.reason));
        note.failure =
            GPOINTER_TO_INT(g_hash_table_lookup(failures, digest_text(entry_key(note.sealed)).text));
        g_array_append_val(notes, note);
    }
    return notes;
}

static void fold_equal_notes(GArray *notes)
{
    static const enum record_tag shown[] = {RECORD_APPLICATION, RECORD_OUTCOME, RECORD_REASON, RECORD_DETAIL};
    g_autoptr(GHashTable) latest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < notes->len; i++) {
        struct note *note = &g_array_index(notes, struct note, i);
        struct digest line = digest_of(field_of(note, RECORD_MANIFEST));
        for (size_t j = 0; j < COUNT_OF(shown); j++)
            line = digest_pair(line, digest_of(field_of(note, shown[j])));
        char *name = g_strdup_printf("%s %d", digest_text(line).text,
                                     note->missed_before && note->reason == REASON_ABSENT);
        struct note *earlier = g_hash_table_lookup(latest, name);
        if (earlier) {
            note->times += earlier->times;
            earlier->times = 0;
        }
        g_hash_table_insert(latest, name, note);
    }
}

static void add_file(const char *path, struct digest key, void *history)
{
    struct buffer entry = {0};
    if (store_read_file(path, key, &entry) == REASON_NONE)
        history_add(history, buffer_span(&entry));
    buffer_free(&entry);
}

static struct history *read_history(const GArray *notes)
{
    struct history *history = history_new();
    for (guint i = 0; i < notes->len; i++) {
        const struct note *note = &g_array_index(notes, struct note, i);
        if (note->outcome == OUTCOME_MISS)
            history_add(history, note->sealed);
    }
    if (notes->len)
        store_each_file(add_file, history);
    return history;
}

/* The table's row, unless the causes that are found for this one build say more. */
static const struct reason_row *row_of(const struct note *note)
{
    return reason_row(note->outcome == OUTCOME_ERROR || note->reason == REASON_ABSENT ? REASON_NONE
                                                                                      : note->reason);
}

static json_t *find_causes(const struct note *note, struct history *history)
{
    if (note->outcome == OUTCOME_ERROR)
        return json_pack("[s]", "the build failed, and failures are not cached");
    if (note->reason == REASON_ABSENT && note->missed_before && note->failure)
        return json_pack("[s+]", "built before, and not stored: ", reason_row(note->failure)->name);
    if (note->reason == REASON_ABSENT && note->missed_before)
        return json_pack(
            "[s]", "built before, but the entry was evicted or removed, or the worker had not finished it");
    if (note->reason == REASON_ABSENT)
        return describe_with_folders(history_changes(history, note->sealed), entry_body(note->sealed))
                   ?: json_pack("[s]", "first build of this source");
    struct span detail = field_of(note, RECORD_DETAIL);
    struct buffer text = {0};
    /* A reason of another version has only its name. */
    buffer_add_span(&text,
                    note->reason ? span_of_text(row_of(note)->explanation) : field_of(note, RECORD_REASON));
    if (detail.size)
        buffer_printf(&text, " (%.*s)", (int)detail.size, detail.data);
    json_t *causes = json_pack("[o]", cli_json_text(buffer_span(&text)));
    buffer_free(&text);
    return causes;
}

static json_t *describe_note(const struct note *note, struct history *history)
{
    uint64_t time = fields_number(entry_body(note->sealed), RECORD_CREATED);
    const char *remedy = row_of(note)->remedy;
    return json_pack("{s:I, s:o, s:o, s:o, s:s?, s:o, s:s?}", "time", (json_int_t)(time / SECOND),
                     "application", cli_json_text(field_of(note, RECORD_APPLICATION)), "outcome",
                     cli_json_text(field_of(note, RECORD_OUTCOME)), "reason",
                     cli_json_text(field_of(note, RECORD_REASON)), "key",
                     field_of(note, RECORD_MANIFEST).data ? digest_text(entry_key(note->sealed)).text : NULL,
                     "causes", find_causes(note, history), "remedy", *remedy ? remedy : NULL);
}

static void print_note(const struct note *note, const json_t *description, bool advised[REASON_COUNT])
{
    const struct reason_row *row = row_of(note);
    printf("%s  %-8.8s  ", cli_date(fields_number(entry_body(note->sealed), RECORD_CREATED)).text,
           json_string_value(json_object_get(description, "key")) ?: "-");
    cli_print_text(field_of(note, RECORD_APPLICATION));
    fputs(": ", stdout);
    cli_print_text(field_of(note, RECORD_OUTCOME));
    printf("%s%s", *row->name ? ", " : "", row->name);
    if (note->times > 1)
        printf(", %zu times", note->times);
    fputs(": ", stdout);
    describe_print_value(json_object_get(description, "causes"));
    putchar('\n');
    if (*row->remedy && !advised[note->reason]) {
        printf("    Remedy: %s\n", row->remedy);
        advised[note->reason] = true;
    }
}

static void explain(const GArray *notes, const struct request *request)
{
    struct history *history = read_history(notes);
    json_auto_t *builds = json_array();
    bool advised[REASON_COUNT] = {false};
    guint first = notes->len;
    for (size_t count = 0; first > 0 && count < request->count;)
        count += g_array_index(notes, struct note, --first).times > 0;
    for (guint i = first; i < notes->len; i++) {
        const struct note *note = &g_array_index(notes, struct note, i);
        if (!note->times)
            continue;
        json_t *description = describe_note(note, history);
        if (!request->json)
            print_note(note, description, advised);
        json_array_append_new(builds, description);
    }
    if (request->json)
        cli_print_json(json_pack("{s:O}", "builds", builds));
    else if (!notes->len)
        puts("No misses or bypasses are on record.");
    history_free(history);
}

int command_explain(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"last", 'n', "N", 0, "How many to show (20)", 0}, CLI_OPTION_JSON, {0}};
    static const struct argp argp = {options, parse_option,
                                     .doc = "Say why recent builds were not hits, oldest first.\vEqual "
                                            "builds share one line of the text. The JSON lists each."};
    struct request request = {.count = DEFAULT_COUNT};
    cli_parse(&argp, argc, argv, &request);
    if (!catalog_check())
        return EXIT_FAILURE;
    catalog_warn_if_unwritable();
    struct buffer journal = {0};
    int status = EXIT_SUCCESS;
    if (journal_read(&journal)) {
        g_autoptr(GArray) notes = read_notes(buffer_span(&journal));
        if (!request.json)
            fold_equal_notes(notes);
        explain(notes, &request);
    } else {
        status = cli_fail("cannot read the journal in %s: %m", settings.cache_dir);
    }
    buffer_free(&journal);
    return status;
}
