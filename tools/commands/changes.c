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

static struct span value_named(struct span manifest, uint32_t tag, struct span name)
{
    FIELDS_EACH (field, manifest) {
        if (field.tag == tag && span_equal(split(&field).name, name))
            return split(&field).value;
    }
    return span_of(NULL, 0);
}

static void compare_lists(json_t *changes, struct span before, struct span after, uint32_t tag,
                          const char *noun)
{
    struct buffer phrase = {0};
    FIELDS_EACH (field, after) {
        struct named item = field.tag == tag ? split(&field) : (struct named){0};
        struct span old = field.tag == tag ? value_named(before, tag, item.name) : item.value;
        if (span_equal(old, item.value))
            continue;
        buffer_printf(&phrase, "%s %.*s %s", noun, TEXT(item.name), old.data ? "changed" : "is new");
        say(changes, &phrase);
    }
    FIELDS_EACH (field, before) {
        if (field.tag != tag || value_named(after, tag, split(&field).name).data)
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
        {MANIFEST_CONSTANTS, "specialisation constants changed"},
        {MANIFEST_INPUTS, "the programs to link changed"},
        {MANIFEST_SUBSET, "the choice of devices changed"},
        {MANIFEST_SUB_DEVICE, "the use of sub-devices changed"},
    };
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
    return changes;
}

bool changes_same_program(struct span before, struct span after)
{
    return !differ(before, after, MANIFEST_STEP) && !differ(before, after, MANIFEST_SOURCE) &&
           !differ(before, after, MANIFEST_IL) && !differ(before, after, MANIFEST_INPUTS);
}
