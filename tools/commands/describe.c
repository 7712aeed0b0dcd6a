#include "tools/commands/describe.h"

#include "base/clock.h"
#include "recipe/answers.h"
#include "recipe/omissions.h"
#include "recipe/state.h"
#include "tools/common/cli.h"

#include <stdio.h>
#include <string.h>

static struct span recorded_text(struct span body, cl_uint name)
{
    struct answer answer;
    if (!answers_find(fields_find(body, RECORD_ANSWERS), name, 0, &answer) || !answer.value.size)
        return span_of_text("");
    return span_of(answer.value.data, strnlen(answer.value.data, answer.value.size));
}

struct span describe_kernel_names(struct span body)
{
    return recorded_text(body, CL_PROGRAM_KERNEL_NAMES);
}

static const char *form_of(struct span body)
{
    static const char *const forms[] = {[ENTRY_EMPTY] = "carried",
                                        [ENTRY_CARRIED] = "carried",
                                        [ENTRY_BINARY] = "binary",
                                        [ENTRY_MACHINE_CODE] = "native",
                                        [ENTRY_REFUSED] = "refused"};
    return forms[state_of(body)];
}

static const char *step_of(struct span manifest)
{
    uint64_t step = fields_number(manifest, MANIFEST_STEP);
    return step                                          ? recipe_step_name(step)
           : fields_find(manifest, MANIFEST_INPUTS).data ? "shared"
                                                         : "start-up";
}

static size_t count_shapes(struct span body)
{
    size_t bytes = 0;
    FIELDS_EACH (field, body)
        bytes += field.tag == RECORD_SHAPES ? field.value.size : 0;
    return bytes / sizeof(uint64_t);
}

/* As the application gave them. The manifest's may have placeholders for folders. */
static struct span options_of(struct span body)
{
    struct span recipe = fields_find(body, RECORD_RECIPE);
    return recipe.data ? fields_find(recipe, RECIPE_OPTIONS) : fields_find(body, RECORD_OPTIONS);
}

json_t *describe_with_folders(json_t *texts, struct span body)
{
    struct span keyed_options = fields_find(fields_find(body, RECORD_MANIFEST), MANIFEST_OPTIONS);
    for (size_t i = 0; i < json_array_size(texts); i++) {
        const json_t *text = json_array_get(texts, i);
        struct buffer spelled = {0};
        omissions_spell(span_of(json_string_value(text), json_string_length(text)), keyed_options,
                        options_of(body), &spelled);
        json_array_set_new(texts, i, cli_json_text(buffer_span(&spelled)));
        buffer_free(&spelled);
    }
    return texts;
}

json_t *describe_briefly(const struct store_item *item, enum reason state, struct span entry)
{
    json_t *description = json_pack("{s:s, s:s, s:I, s:I}", "key", digest_text(item->key).text, "state",
                                    state ? reason_row(state)->name : "valid", "bytes",
                                    (json_int_t)item->size, "used", (json_int_t)(item->used / SECOND));
    if (state != REASON_NONE)
        return description;
    struct span body = entry_body(entry), manifest = fields_find(body, RECORD_MANIFEST);
    json_t *kernels = json_array();
    for (struct span rest = describe_kernel_names(body), name; span_split(&rest, ";", &name);)
        json_array_append_new(kernels, cli_json_text(name));
    json_object_update_new(
        description,
        json_pack("{s:s, s:s, s:o, s:o, s:o}", "step", step_of(manifest), "form", form_of(body), "device",
                  cli_json_text(fields_find(fields_find(manifest, MANIFEST_DEVICE), PAIR_NAME)), "kernels",
                  kernels, "options", cli_json_text(options_of(body))));
    json_object_set_new(description, "outdated", json_boolean(state_is_outdated(body)));
    struct span application = fields_find(body, RECORD_APPLICATION);
    json_object_set_new(description, "application",
                        application.size ? cli_json_text(application) : json_null());
    return description;
}

static json_t *list_of(struct span manifest, uint32_t tag, bool pairs)
{
    json_t *list = json_array();
    FIELDS_EACH (field, manifest) {
        if (field.tag == tag)
            json_array_append_new(list,
                                  cli_json_text(pairs ? fields_find(field.value, PAIR_NAME) : field.value));
    }
    return list;
}

static json_t *input_keys(struct span manifest)
{
    json_t *list = json_array();
    struct span keys = fields_find(manifest, MANIFEST_INPUTS);
    for (size_t at = 0; at + sizeof(struct digest) <= keys.size; at += sizeof(struct digest))
        json_array_append_new(list, json_string(digest_text(*(const struct digest *)(keys.data + at)).text));
    return list;
}

static json_t *number(uint64_t value)
{
    return json_integer((json_int_t)value);
}

void describe_fully(json_t *description, struct span entry)
{
    struct span body = entry_body(entry), manifest = fields_find(body, RECORD_MANIFEST);
    struct span driver = fields_find(manifest, MANIFEST_DRIVER);
    const struct {
        const char *name;
        json_t *value;
    } rows[] = {
        {"created", number(fields_number(body, RECORD_CREATED) / SECOND)},
        {"build_ns", number(fields_number(body, RECORD_BUILD_NS))},
        {"directory", cli_json_text(fields_find(body, RECORD_DIRECTORY))},
        {"devices", list_of(manifest, MANIFEST_DEVICE, true)},
        {"driver", cli_json_text(fields_find(driver, PAIR_NAME))},
        {"driver_digest", json_string(digest_text(fields_digest(driver, PAIR_VALUE)).text)},
        {"variables", list_of(manifest, MANIFEST_VARIABLE, false)},
        {"headers", describe_with_folders(list_of(manifest, MANIFEST_FILE, true), body)},
        {"embedded_headers", list_of(manifest, MANIFEST_EMBEDDED, true)},
        {"inputs", input_keys(manifest)},
        {"binary_bytes", number(fields_find(body, RECORD_BINARY).size)},
        {"shapes", number(count_shapes(body))},
        {"carried_files", number(fields_count(body, RECORD_FILE))},
        {"log", cli_json_text(span_trim(recorded_text(body, CL_PROGRAM_BUILD_LOG)))},
        {"source", cli_json_text(fields_find(fields_find(body, RECORD_RECIPE), RECIPE_SOURCE))},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        json_object_set_new(description, rows[i].name, rows[i].value);
}

void describe_print_value(const json_t *value)
{
    if (json_is_integer(value))
        printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    cli_print_text(span_of(json_string_value(value), json_string_length(value)));
    for (size_t i = 0; i < json_array_size(value); i++) {
        fputs(i ? ", " : "", stdout);
        describe_print_value(json_array_get(value, i));
    }
}
