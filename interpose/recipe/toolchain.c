#include "recipe/toolchain.h"

#include "base/settings.h"
#include "driver/unlisted.h"
#include "driver/variables.h"
#include "recipe/fingerprint.h"
#include "recipe/recipe.h"
#include "store/folder.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static enum reason add_devices(struct buffer *manifest, const struct targets *targets,
                               const struct device_driver **driver, char *detail)
{
    /* AMD's driver drops the other devices from the program, and takes them back at the next build. */
    if (!targets->quirks->keeps_device_list && !targets_fill_context(targets))
        return REASON_DEVICE_LIST;
    /* The worker has no sub-devices, and PoCL compiles for the root anyway. */
    if (targets->has_sub_device && targets->backend->job != JOB_BINARY)
        fields_add_number(manifest, MANIFEST_SUB_DEVICE, 1);
    struct digest files = {{0}};
    for (cl_uint kind = 0; kind < targets->kind_count; kind++) {
        const struct device *device = targets_describe(targets, kind);
        recipe_add_digest(manifest, MANIFEST_DEVICE, span_of_text(device->name), device->properties);
        const struct device_driver *own = targets->draft;
        enum reason reason = own ? REASON_NONE : device_driver(device, fingerprint_driver, &own, detail);
        if (reason)
            return reason;
        /* A CPU and a GPU of one driver use different built-in functions. */
        files = !kind || digest_equal(files, own->digest) ? own->digest : digest_pair(files, own->digest);
        *driver = kind ? *driver : own;
    }
    uint64_t unlisted = *targets->quirks->platform || !*driver ? 0 : unlisted_digest(&(*driver)->files);
    if (unlisted)
        files = digest_pair(files, digest_of(span_of(&unlisted, sizeof unlisted)));
    recipe_add_digest(manifest, MANIFEST_DRIVER, span_of_text(targets_describe(targets, 0)->driver_version),
                      files);
    return REASON_NONE;
}

static enum reason add_variable(struct buffer *manifest, const struct quirks *quirks, const char *assignment,
                                char *detail)
{
    struct span name = span_of(assignment, strcspn(assignment, "="));
    enum variables_role role = variables_role(quirks, assignment);
    if (role == VARIABLES_KEYED) {
        fields_add_text(manifest, MANIFEST_VARIABLE, assignment);
    } else if (role == VARIABLES_DIGESTED) {
        recipe_add_digest(manifest, MANIFEST_POSSIBLE_VARIABLE, name, digest_of(span_of_text(assignment)));
    } else {
        snprintf(detail, DRIVER_DETAIL_SIZE, "%.*s", (int)name.size, name.data);
        return role == VARIABLES_EFFECT ? REASON_SIDE_EFFECT : REASON_DRIVER_VARIABLE;
    }
    return REASON_NONE;
}

static enum reason add_variables(struct buffer *manifest, const struct quirks *quirks, char *detail)
{
    if (variables_have_opaque_file(quirks)) {
        snprintf(detail, DRIVER_DETAIL_SIZE, "%s", quirks->opaque_file);
        return REASON_DRIVER_VARIABLE;
    }
    if (!*quirks->platform) {
        /* They share one digest, from which no single value can be guessed. */
        struct digest others;
        if (!variables_digest_others(&others))
            return REASON_NO_MEMORY;
        recipe_add_digest(manifest, MANIFEST_POSSIBLE_VARIABLE, span_of_text("(any other)"), others);
    }
    struct buffer list = {0};
    bool unchanged = variables_list(quirks, &list);
    enum reason reason = list.failed ? REASON_NO_MEMORY : unchanged ? REASON_NONE : REASON_VARIABLE_CHANGED;
    for (size_t at = 0; !reason && at < list.size; at += strlen(list.data + at) + 1)
        reason = add_variable(manifest, quirks, list.data + at, detail);
    buffer_free(&list);
    return reason;
}

enum reason toolchain_describe(struct buffer *manifest, const struct targets *targets,
                               const struct device_driver **driver, char detail[DRIVER_DETAIL_SIZE])
{
    fields_add_number(manifest, MANIFEST_RULES, RECORD_RULES);
    enum reason reason = add_devices(manifest, targets, driver, detail);
    return reason ? reason : add_variables(manifest, targets->quirks, detail);
}

bool toolchain_cannot_hit(void)
{
    FILES_PATH(entries);
    return settings.cache == CACHE_ON && !settings.shared_dirs && !settings.remote &&
           folder_path(entries, "entries") && access(entries, F_OK) != 0 && errno == ENOENT;
}

void toolchain_begin_draft(struct targets *targets)
{
    const struct device *device = targets_describe(targets, 0);
    /* The worker needs the whole key of a late binary before the build has ended. */
    if (targets->backend->job != JOB_BINARY && targets->kind_count == 1 && !device_is_identified(device) &&
        toolchain_cannot_hit())
        targets->draft = fingerprint_begin(device);
}

void toolchain_end_draft(struct targets *targets)
{
    fingerprint_end(targets->draft);
    targets->draft = NULL;
}
