#include "base/clock.h"
#include "recipe/record.h"
#include "store/journal.h"
#include "tools/commands/changes.h"
#include "tools/commands/commands.h"
#include "tools/commands/describe.h"
#include "tools/commands/reasons.h"
#include "tools/common/catalog.h"
#include "tools/common/cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_COUNT 20

struct request {
    bool json;
    size_t count;
};

/* A build that a miss can be compared with is a run of these fields; its kernels' names are its
 * RECORD_DETAIL. */
#define EARLIER_KEY 100

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == 'n') {
        char *end;
        long count = strtol(argument, &end, 10);
        if (*end || count < 1)
            argp_error(state, "--last takes a number above 0, not '%s'", argument);
        request->count = (size_t)count;
    }
    request->json |= key == CLI_KEY_JSON;
    return key == 'n' || key == CLI_KEY_JSON ? 0 : ARGP_ERR_UNKNOWN;
}

static void remember(struct buffer *builds, struct span entry)
{
    struct span body = entry_body(entry);
    size_t opened = fields_open(builds, LIST_ITEM);
    fields_add_digest(builds, EARLIER_KEY, entry_key(entry));
    fields_add_number(builds, RECORD_CREATED, fields_number(body, RECORD_CREATED));
    fields_add(builds, RECORD_MANIFEST, fields_find(body, RECORD_MANIFEST));
    fields_add(builds, RECORD_DETAIL, describe_kernel_names(body));
    fields_close(builds, opened);
}

static void remember_file(const char *path, struct digest key, void *builds)
{
    struct buffer entry = {0};
    if (store_read_file(path, key, &entry) == REASON_NONE)
        remember(builds, buffer_span(&entry));
    buffer_free(&entry);
}

static struct span kernels_of(struct span builds, struct digest key)
{
    FIELDS_EACH (build, builds) {
        struct span names = fields_find(build.value, RECORD_DETAIL);
        if (names.size && digest_equal(fields_digest(build.value, EARLIER_KEY), key))
            return names;
    }
    return span_of(NULL, 0);
}

/* The earlier build that is most like this one: of the same text or, failing that, with the same kernels. */
static json_t *changes_since_nearest(struct span note, struct span builds, struct span kernels)
{
    struct span manifest = fields_find(entry_body(note), RECORD_MANIFEST);
    uint64_t time = fields_number(entry_body(note), RECORD_CREATED), best_time = 0;
    size_t best_distance = SIZE_MAX;
    json_t *best = NULL;
    FIELDS_EACH (build, builds) {
        struct span earlier = fields_find(build.value, RECORD_MANIFEST);
        uint64_t created = fields_number(build.value, RECORD_CREATED);
        bool same = changes_same_program(earlier, manifest);
        if (created >= time || digest_equal(fields_digest(build.value, EARLIER_KEY), entry_key(note)) ||
            !(same || (kernels.size && span_equal(kernels, fields_find(build.value, RECORD_DETAIL)))))
            continue;
        json_t *changes = changes_between(earlier, manifest);
        size_t distance = json_array_size(changes) + (same ? 0 : SIZE_MAX / 2);
        if (json_array_size(changes) &&
            (distance < best_distance || (distance == best_distance && created > best_time))) {
            json_decref(best);
            best = json_incref(changes);
            best_distance = distance;
            best_time = created;
        }
        json_decref(changes);
    }
    return best;
}

static bool missed_before(struct span note, struct span notes)
{
    for (struct span other; entry_next(&notes, &other) && other.data != note.data;) {
        if (digest_equal(entry_key(other), entry_key(note)) &&
            span_is(fields_find(entry_body(other), RECORD_OUTCOME), "miss"))
            return true;
    }
    return false;
}

static json_t *find_causes(struct span note, struct span notes, struct span builds, struct span kernels)
{
    struct span body = entry_body(note), outcome = fields_find(body, RECORD_OUTCOME),
                reason = fields_find(body, RECORD_REASON);
    if (span_is(outcome, "error"))
        return json_pack("[s]", "the build failed, and failures are not cached");
    if (!span_is(reason, "absent")) {
        const char *meaning = reasons_meaning(reason);
        struct span detail = fields_find(body, RECORD_DETAIL);
        struct buffer text = {0};
        buffer_add_span(&text, meaning ? span_of_text(meaning) : reason);
        if (detail.size)
            buffer_printf(&text, " (%.*s)", (int)detail.size, detail.data);
        json_t *causes = json_pack("[o]", cli_json_text(buffer_span(&text)));
        buffer_free(&text);
        return causes;
    }
    if (missed_before(note, notes))
        return json_pack("[s]", "built before, but the entry was evicted, or the worker had not finished it");
    json_t *changes = changes_since_nearest(note, builds, kernels);
    return changes ? changes : json_pack("[s]", "first build of this source");
}

static json_t *explain(struct span note, struct span notes, struct span builds)
{
    struct span body = entry_body(note);
    bool keyed = fields_find(body, RECORD_MANIFEST).data;
    struct span kernels = keyed ? kernels_of(builds, entry_key(note)) : span_of(NULL, 0);
    return json_pack("{s:I, s:o, s:o, s:o, s:s?, s:o}", "time",
                     (json_int_t)(fields_number(body, RECORD_CREATED) / SECOND), "application",
                     cli_json_text(fields_find(body, RECORD_APPLICATION)), "outcome",
                     cli_json_text(fields_find(body, RECORD_OUTCOME)), "reason",
                     cli_json_text(fields_find(body, RECORD_REASON)), "key",
                     keyed ? digest_text(entry_key(note)).text : NULL, "causes",
                     find_causes(note, notes, builds, kernels));
}

static void print_text(const json_t *builds)
{
    if (!json_array_size(builds))
        puts("No misses or bypasses are on record.");
    for (size_t i = 0; i < json_array_size(builds); i++) {
        const json_t *build = json_array_get(builds, i);
        const char *key = json_string_value(json_object_get(build, "key"));
        printf("%s  %-8.8s  ",
               cli_date((uint64_t)json_integer_value(json_object_get(build, "time")) * SECOND).text,
               key ? key : "-");
        describe_print_value(json_object_get(build, "application"));
        fputs(": ", stdout);
        describe_print_value(json_object_get(build, "outcome"));
        fputs(": ", stdout);
        describe_print_value(json_object_get(build, "causes"));
        putchar('\n');
    }
}

int command_explain(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"last", 'n', "N", 0, "How many builds to show (20)", 0}, CLI_OPTION_JSON, {0}};
    static const struct argp argp = {options, parse_option,
                                     .doc = "Say why recent builds were not hits, oldest first."};
    struct request request = {.count = DEFAULT_COUNT};
    cli_parse(&argp, argc, argv, &request);
    if (!catalog_check())
        return EXIT_FAILURE;
    struct buffer notes = {0}, builds = {0};
    size_t count = 0;
    journal_read(&notes);
    for (struct span rest = buffer_span(&notes), note; entry_next(&rest, &note); count++) {
        if (span_is(fields_find(entry_body(note), RECORD_OUTCOME), "miss"))
            remember(&builds, note);
    }
    if (count)
        store_each_file(remember_file, &builds);
    json_t *explained = json_array();
    for (struct span rest = buffer_span(&notes), note; entry_next(&rest, &note); count--) {
        if (count <= request.count)
            json_array_append_new(explained, explain(note, buffer_span(&notes), buffer_span(&builds)));
    }
    if (request.json)
        cli_print_json(json_pack("{s:O}", "builds", explained));
    else
        print_text(explained);
    json_decref(explained);
    buffer_free(&notes);
    buffer_free(&builds);
    return EXIT_SUCCESS;
}
