#include "recipe/key.h"

#include "driver/variables.h"
#include "recipe/toolchain.h"
#include "scan/watch.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void add_request(struct buffer *manifest, const struct recipe *recipe, struct span input_keys)
{
    fields_add_number(manifest, MANIFEST_STEP, recipe->step);
    if (recipe->source.data)
        fields_add_digest(manifest, MANIFEST_SOURCE, digest_of(recipe->source));
    if (recipe->il.data)
        fields_add_digest(manifest, MANIFEST_IL, digest_of(recipe->il));
    if (recipe->ptx.data)
        fields_add_digest(manifest, MANIFEST_PTX, digest_of(recipe->ptx));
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

/* The lists that a scan is given, and those that it fills. */
struct lists {
    struct buffer options;
    struct buffer headers;
    struct buffer folders;
    struct buffer source_folder;
    struct buffer movable;
    /* As in the manifest, but without regard to which paths lead to one file. Only with movable folders. */
    struct buffer plain_files;
    struct buffer *manifest;
};

static void add_file(const struct scan_file *file, void *context)
{
    struct lists *lists = context;
    recipe_add_digest(lists->manifest, MANIFEST_FILE, span_of_text(file->path), file->identity);
    if (lists->movable.size)
        recipe_add_digest(&lists->plain_files, MANIFEST_FILE, span_of_text(file->path), file->content);
}

static bool fill_lists(struct lists *lists, const struct recipe *recipe, const struct quirks *quirks,
                       const struct device_driver *driver)
{
    struct span value;
    buffer_add(&lists->options, &recipe->options, sizeof recipe->options);
    for (struct span names = span_of_text(quirks->option_variables); variables_next_value(&names, &value);)
        buffer_add(&lists->options, &value, sizeof value);
    for (struct span names = span_of_text(quirks->folder_variables); variables_next_value(&names, &value);)
        buffer_printf(&lists->folders, "%.*s:", (int)value.size, value.data);
    buffer_add_span(&lists->folders, buffer_span(&driver->files.clang_folders));
    buffer_add_span(&lists->folders, span_of_text(quirks->folders));
    variables_choose_folder(quirks->source_folders, &lists->source_folder);
    FIELDS_EACH (item, recipe->headers) {
        struct scan_header header = {fields_find(item.value, PAIR_NAME), fields_find(item.value, PAIR_VALUE)};
        buffer_add(&lists->headers, &header, sizeof header);
    }
    return !lists->options.failed && !lists->headers.failed && !lists->folders.failed &&
           !lists->source_folder.failed;
}

static void free_lists(struct lists *lists)
{
    struct buffer *all[] = {&lists->options,       &lists->headers, &lists->folders,
                            &lists->source_folder, &lists->movable, &lists->plain_files};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        buffer_free(all[i]);
}

static void add_directory(struct key *key, bool may_omit)
{
    char *directory = getcwd(NULL, 0);
    fields_add_text(&key->manifest, MANIFEST_DIRECTORY, directory);
    key->manifest.failed |= !directory;
    key->omissions.bits |= may_omit ? OMIT_DIRECTORY : 0;
    free(directory);
}

/* Only a whole build has omissions. An object's random name is seen by the link, and a link's key must follow
 * from its recipe alone, without the logs of its inputs. */
static enum reason scan(struct key *key, struct lists *lists, const struct recipe *recipe,
                        const struct quirks *quirks)
{
    bool is_build = recipe->step == STEP_BUILD && recipe->source.data;
    struct span source = is_build ? omissions_strip_name(recipe->source) : recipe->source;
    bool has_name = source.size != recipe->source.size;
    if (span_contains(source, OMISSIONS_NAME_PREFIX))
        return REASON_UNIQUE_SOURCE;
    key->scan = scan_includes(&(struct scan_input){
        .source = source,
        .macros = {QUIRKS_MACROS_POSSIBLE, QUIRKS_MACROS_ALWAYS, QUIRKS_MACROS_NEVER},
        .options = (const struct span *)lists->options.data,
        .option_count = lists->options.size / sizeof(struct span),
        .quotes_end_words = quirks->quotes_end_words,
        .headers = (const struct scan_header *)lists->headers.data,
        .header_count = lists->headers.size / sizeof(struct scan_header),
        .folders = buffer_span(&lists->folders),
        .has_unknown_folders = key->has_unknown_driver,
        .implied_headers = recipe->source.data ? quirks->implied_headers : NULL,
        .source_folder = buffer_span(&lists->source_folder),
        .found = add_file,
        .context = lists,
        .tried = &key->tried,
        .movable = is_build ? &lists->movable : NULL,
        .prefix = has_name ? OMISSIONS_NAME_PREFIX : NULL,
    });
    if (key->scan.reason)
        return key->scan.reason;
    if (has_name && (key->scan.may_use_prefix || key->scan.debug))
        return REASON_UNIQUE_SOURCE;
    if (key->scan.uses_directory && quirks->names_directory)
        add_directory(key, is_build && !key->scan.sees_paths);
    if (key->scan.same_folders)
        fields_add_number(&key->manifest, MANIFEST_SAME_FOLDERS, key->scan.same_folders);
    if (has_name)
        omissions_add_name(&key->omissions, recipe->source);
    if (lists->movable.size)
        omissions_add_folders(&key->omissions, recipe->options, buffer_span(&lists->movable),
                              buffer_span(&lists->plain_files), key->scan.lookups);
    return lists->plain_files.failed ? REASON_NO_MEMORY : REASON_NONE;
}

/* Without memory for the manifest the digest is still the literal one's, which is right for any build. */
static void omit(struct key *key, unsigned bits)
{
    key->omissions.bits = bits;
    buffer_truncate(&key->manifest, 0);
    omissions_write_manifest(&key->omissions, &key->manifest);
    if (key->manifest.failed) {
        buffer_free(&key->manifest);
        key->manifest = key->omissions.literal;
        key->omissions.literal = (struct buffer){0};
        omissions_free(&key->omissions);
    }
    key->digest = digest_of(buffer_span(&key->manifest));
}

enum reason key_compute(struct key *key, const struct recipe *recipe, struct span input_keys,
                        const struct targets *targets)
{
    *key = (struct key){.has_unknown_driver = !*targets->quirks->platform};
    struct lists lists = {.manifest = &key->manifest};
    add_request(&key->manifest, recipe, input_keys);
    enum reason reason = toolchain_describe(&key->manifest, targets, &key->driver, key->scan.detail);
    if (!reason)
        reason = fill_lists(&lists, recipe, targets->quirks, key->driver)
                     ? scan(key, &lists, recipe, targets->quirks)
                     : REASON_NO_MEMORY;
    free_lists(&lists);
    if (!reason && key->manifest.failed)
        reason = REASON_NO_MEMORY;
    if (reason || !key->omissions.bits) {
        omissions_free(&key->omissions);
        key->digest = digest_of(buffer_span(&key->manifest));
        return reason;
    }
    key->omissions.literal = key->manifest;
    key->manifest = (struct buffer){0};
    omit(key, key->omissions.bits);
    return REASON_NONE;
}

void key_add_input(struct key *key, const struct key *input)
{
    uint64_t stamps[] = {key->scan.stamp, input->scan.stamp};
    key->scan.stamp = digest_short(stamps, sizeof stamps);
    buffer_add_span(&key->tried, buffer_span(&input->tried));
    key->tried.failed |= input->tried.failed;
}

bool key_has_files(const struct key *key)
{
    return fields_find(buffer_span(&key->manifest), MANIFEST_FILE).data != NULL;
}

struct span key_literal(const struct key *key)
{
    return buffer_span(key->omissions.literal.size ? &key->omissions.literal : &key->manifest);
}

bool key_fits(struct key *key, struct span body)
{
    unsigned shown = key->omissions.bits ? omissions_shown_by(&key->omissions, body) : 0;
    if (shown)
        omit(key, key->omissions.bits & ~shown);
    return !shown;
}

bool key_matches(struct key *key, struct digest wanted)
{
    /* Each subset of the omissions in turn, the empty one last. */
    for (unsigned all = key->omissions.bits; key->omissions.bits && !digest_equal(key->digest, wanted);)
        omit(key, (key->omissions.bits - 1) & all);
    return digest_equal(key->digest, wanted);
}

void key_watch(struct key *key)
{
    if (key->tried.size && !key->watch)
        key->watch = watch_start(buffer_span(&key->tried));
    key->watch_failed = key->tried.failed || (key->tried.size && !key->watch);
    if (key->has_unknown_driver && key->driver && !key->is_counted) {
        key->is_counted = true;
        key->libraries = unlisted_digest(&key->driver->files);
        key->count = unlisted_count();
    }
}

static bool used_unknown_compiler(const struct key *key)
{
    return key->is_counted &&
           (unlisted_came_and_went(key->count) || unlisted_digest(&key->driver->files) != key->libraries);
}

bool key_undisturbed(const struct key *key)
{
    return !key->watch_failed && (!key->watch || watch_is_quiet(key->watch)) && !used_unknown_compiler(key);
}

static enum reason check(const struct key *key, const struct recipe *recipe, const struct targets *targets,
                         const char **detail)
{
    if (used_unknown_compiler(key))
        return REASON_UNKNOWN_COMPILER;
    const char *unopened = key->watch ? watch_find_unopened(key->watch) : NULL;
    struct key now;
    /* The watch is asked last, so that it also covers the time of the second scan. */
    bool same =
        !key_compute(&now, recipe, fields_find(buffer_span(&key->manifest), MANIFEST_INPUTS), targets) &&
        key_matches(&now, key->digest) && now.scan.stamp == key->scan.stamp && !key->watch_failed &&
        (!key->watch || watch_is_quiet(key->watch));
    key_free(&now);
    if (!same)
        return REASON_INPUTS_CHANGED;
    /* The second scan has opened every file. If that went unheard too, this file system tells of no opening.
     */
    if (!unopened || watch_find_unopened(key->watch) == unopened)
        return REASON_NONE;
    *detail = unopened;
    return REASON_HEADER_NOT_READ;
}

enum reason key_check(struct key *key, const struct recipe *recipe, const struct targets *targets)
{
    const char *detail = "";
    enum reason reason = check(key, recipe, targets, &detail);
    snprintf(key->scan.detail, sizeof key->scan.detail, "%s", detail);
    return reason;
}

bool key_still_holds(const struct key *key, const struct recipe *recipe, const struct targets *targets)
{
    const char *detail;
    return check(key, recipe, targets, &detail) == REASON_NONE;
}

void key_free(struct key *key)
{
    buffer_free(&key->manifest);
    buffer_free(&key->tried);
    omissions_free(&key->omissions);
    watch_end(key->watch);
    key->watch = NULL;
}
