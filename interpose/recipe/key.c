#include "recipe/key.h"

#include "driver/variables.h"
#include "recipe/toolchain.h"

static void add_request(struct buffer *manifest, const struct recipe *recipe, struct span input_keys)
{
    fields_add_number(manifest, MANIFEST_STEP, recipe->step);
    if (recipe->source.data)
        fields_add_digest(manifest, MANIFEST_SOURCE, digest_of(recipe->source));
    if (recipe->il.data)
        fields_add_digest(manifest, MANIFEST_IL, digest_of(recipe->il));
    fields_add(manifest, MANIFEST_OPTIONS, recipe->options);
    if (recipe->constants.size)
        fields_add(manifest, MANIFEST_CONSTANTS, recipe->constants);
    FIELDS_EACH (header, recipe->headers)
        recipe_add_digest(manifest, MANIFEST_EMBEDDED, fields_find(header.value, PAIR_NAME),
                          digest_of(fields_find(header.value, PAIR_VALUE)));
    if (input_keys.size)
        fields_add(manifest, MANIFEST_INPUTS, input_keys);
    if (recipe->subset)
        fields_add_number(manifest, MANIFEST_SUBSET, 1);
}

static void add_file(const char *path, struct digest content, void *manifest)
{
    recipe_add_digest(manifest, MANIFEST_FILE, span_of_text(path), content);
}

static enum reason add_files(struct key *key, const struct recipe *recipe, const struct quirks *quirks)
{
    struct buffer options = {0}, headers = {0}, folders = {0};
    struct span value;
    if (recipe->options.size)
        buffer_add(&options, &recipe->options, sizeof recipe->options);
    for (struct span names = span_of_text(quirks->option_variables); variables_next_value(&names, &value);)
        buffer_add(&options, &value, sizeof value);
    for (struct span names = span_of_text(quirks->folder_variables); variables_next_value(&names, &value);)
        buffer_printf(&folders, "%.*s:", (int)value.size, value.data);
    buffer_add_span(&folders, span_of_text(quirks->folders));
    FIELDS_EACH (item, recipe->headers) {
        struct scan_header header = {fields_find(item.value, PAIR_NAME), fields_find(item.value, PAIR_VALUE)};
        buffer_add(&headers, &header, sizeof header);
    }
    if (options.failed || headers.failed || folders.failed)
        key->scan.reason = REASON_NO_MEMORY;
    else
        key->scan = scan_includes(&(struct scan_input){
            .source = recipe->source.data ? recipe->source : span_of_text(""),
            .options = (const struct span *)options.data,
            .option_count = options.size / sizeof(struct span),
            .headers = (const struct scan_header *)headers.data,
            .header_count = headers.size / sizeof(struct scan_header),
            .folders = buffer_span(&folders),
            .found = add_file,
            .context = &key->manifest,
        });
    buffer_free(&options);
    buffer_free(&headers);
    buffer_free(&folders);
    return key->scan.reason;
}

enum reason key_compute(struct key *key, const struct recipe *recipe, struct span input_keys,
                        const struct targets *targets)
{
    *key = (struct key){0};
    add_request(&key->manifest, recipe, input_keys);
    enum reason reason = toolchain_describe(&key->manifest, targets, &key->driver, key->scan.detail);
    if (!reason)
        reason = add_files(key, recipe, targets->quirks);
    if (!reason && key->manifest.failed)
        reason = REASON_NO_MEMORY;
    key->digest = digest_of(buffer_span(&key->manifest));
    return reason;
}

bool key_still_holds(const struct key *key, const struct recipe *recipe, const struct targets *targets)
{
    struct key now;
    bool same =
        !key_compute(&now, recipe, fields_find(buffer_span(&key->manifest), MANIFEST_INPUTS), targets) &&
        digest_equal(now.digest, key->digest) && now.scan.stamp == key->scan.stamp;
    key_free(&now);
    return same;
}

void key_free(struct key *key)
{
    buffer_free(&key->manifest);
}
