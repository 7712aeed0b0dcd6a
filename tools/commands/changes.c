#include "tools/commands/changes.h"

#include "recipe/record.h"
#include "store/fields.h"
#include "tools/common/cli.h"

#include <string.h>

#define TEXT(span) (int)(span).size, (span).data ? (span).data : ""

struct named {
    struct span name;
    struct span value;
};

static void say(json_t *changes, struct buffer *phrase)
{
    json_array_append_new(changes, cli_json_text(buffer_span(phrase)));
    buffer_free(phrase);
}

static bool differ(struct span before, struct span after, uint32_t tag)
{
    struct span old = fields_find(before, tag), new = fields_find(after, tag);
    return !span_equal(old, new) || !old.data != !new.data;
}

static struct named split(const struct field *field)
{
    if (field->tag != MANIFEST_VARIABLE)
        return (struct named){fields_find(field->value, PAIR_NAME), fields_find(field->value, PAIR_VALUE)};
    const char *equals = memchr(field->value.data, '=', field->value.size);
    return (struct named){span_of(field->value.data, equals ? (size_t)(equals - field->value.data) : 0),
                          field->value};
}

/* From each name's digest to its value's. */
static GHashTable *index_list(struct span manifest, uint32_t tag)
{
    GHashTable *values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    FIELDS_EACH (field, manifest) {
        if (field.tag == tag)
            g_hash_table_insert(values, g_strdup(digest_text(digest_of(split(&field).name)).text),
                                g_strdup(digest_text(digest_of(split(&field).value)).text));
    }
    return values;
}

static const char *value_in(GHashTable *values, const struct field *field)
{
    return g_hash_table_lookup(values, digest_text(digest_of(split(field).name)).text);
}

static void compare_lists(json_t *changes, struct span before, struct span after, uint32_t tag,
                          const char *noun)
{
    g_autoptr(GHashTable) old_values = index_list(before, tag);
    g_autoptr(GHashTable) new_values = index_list(after, tag);
    struct buffer phrase = {0};
    FIELDS_EACH (field, after) {
        if (field.tag != tag)
            continue;
        const char *old = value_in(old_values, &field);
        if (g_strcmp0(old, value_in(new_values, &field)) == 0)
            continue;
        buffer_printf(&phrase, "%s %.*s %s", noun, TEXT(split(&field).name), old ? "changed" : "is new");
        say(changes, &phrase);
    }
    FIELDS_EACH (field, before) {
        if (field.tag != tag || value_in(new_values, &field))
            continue;
        buffer_printf(&phrase, "%s %.*s is no longer there", noun, TEXT(split(&field).name));
        say(changes, &phrase);
    }
}

static void compare_text(json_t *changes, const char *noun, struct span old, struct span new)
{
    struct buffer phrase = {0};
    buffer_printf(&phrase, "%s changed", noun);
    if (!span_equal(old, new))
        buffer_printf(&phrase, " from \"%.*s\" to \"%.*s\"", TEXT(old), TEXT(new));
    say(changes, &phrase);
}

static struct span name_of(struct span manifest, uint32_t tag)
{
    return fields_find(fields_find(manifest, tag), PAIR_NAME);
}

json_t *changes_between(struct span before, struct span after)
{
    static const struct {
        uint32_t tag;
        const char *phrase;
    } simple[] = {
        {MANIFEST_SOURCE, "source changed"},
        {MANIFEST_IL, "IL changed"},
        {MANIFEST_PTX, "PTX changed"},
        {MANIFEST_CONSTANTS, "specialisation constants changed"},
        {MANIFEST_INPUTS, "the programs to link changed"},
        {MANIFEST_DIRECTORY, "the working directory changed, and the result can show it"},
        {MANIFEST_SAME_FOLDERS, "other search folders are the same one"},
        {MANIFEST_SUBSET, "the choice of devices changed"},
        {MANIFEST_SUB_DEVICE, "the use of sub-devices changed"},
    };
    /* Releases describe the same device and environment differently, so the rest would mislead. */
    if (differ(before, after, MANIFEST_RULES))
        return json_pack("[s]",
                         "another release of clshim stored it; `clshim warm` makes such entries again");
    json_t *changes = json_array();
    for (size_t i = 0; i < COUNT_OF(simple); i++) {
        if (differ(before, after, simple[i].tag))
            json_array_append_new(changes, json_string(simple[i].phrase));
    }
    if (differ(before, after, MANIFEST_OPTIONS))
        compare_text(changes, "options", fields_find(before, MANIFEST_OPTIONS),
                     fields_find(after, MANIFEST_OPTIONS));
    bool new_driver = differ(before, after, MANIFEST_DRIVER);
    if (new_driver)
        compare_text(changes, "driver", name_of(before, MANIFEST_DRIVER), name_of(after, MANIFEST_DRIVER));
    /* A new driver describes the same device differently, which is no news. */
    bool renamed = !span_equal(name_of(before, MANIFEST_DEVICE), name_of(after, MANIFEST_DEVICE));
    if (renamed || (!new_driver && differ(before, after, MANIFEST_DEVICE)) ||
        fields_count(before, MANIFEST_DEVICE) != fields_count(after, MANIFEST_DEVICE))
        compare_text(changes, "device", name_of(before, MANIFEST_DEVICE), name_of(after, MANIFEST_DEVICE));
    compare_lists(changes, before, after, MANIFEST_FILE, "header");
    compare_lists(changes, before, after, MANIFEST_EMBEDDED, "embedded header");
    compare_lists(changes, before, after, MANIFEST_VARIABLE, "variable");
    compare_lists(changes, before, after, MANIFEST_POSSIBLE_VARIABLE, "variable");
    if (!json_array_size(changes))
        json_array_append_new(changes,
                              json_string("another part of the key changed, such as the headers' order"));
    return changes;
}

struct digest changes_program(struct span manifest)
{
    static const uint32_t tags[] = {MANIFEST_STEP, MANIFEST_SOURCE, MANIFEST_IL, MANIFEST_PTX,
                                    MANIFEST_INPUTS};
    struct digest program = {{0}};
    for (size_t i = 0; i < COUNT_OF(tags); i++)
        program = digest_pair(program, digest_of(fields_find(manifest, tags[i])));
    return program;
}

/* One field of a manifest, as hashes: which it is, and what it holds. */
struct trait {
    uint64_t name;
    uint64_t value;
};

static int by_name(const void *left, const void *right)
{
    const struct trait *a = left, *b = right;
    return (a->name > b->name) - (a->name < b->name);
}

GArray *changes_traits(struct span manifest)
{
    GArray *traits = g_array_new(false, false, sizeof(struct trait));
    FIELDS_EACH (field, manifest) {
        bool listed =
            field.tag == MANIFEST_FILE || field.tag == MANIFEST_EMBEDDED || field.tag == MANIFEST_VARIABLE;
        struct span name = listed ? split(&field).name : span_of_text("");
        struct trait trait = {digest_short(name.data, name.size) + field.tag,
                              digest_short(field.value.data, field.value.size)};
        g_array_append_val(traits, trait);
    }
    g_array_sort(traits, by_name);
    return traits;
}

size_t changes_distance(const GArray *before, const GArray *after, size_t limit)
{
    size_t distance = 0;
    guint i = 0, j = 0;
    while (i < before->len && j < after->len && distance < limit) {
        const struct trait *a = &g_array_index(before, struct trait, i),
                           *b = &g_array_index(after, struct trait, j);
        distance += a->name != b->name || a->value != b->value;
        i += a->name <= b->name;
        j += b->name <= a->name;
    }
    return MIN(distance + (before->len - i) + (after->len - j), limit);
}
