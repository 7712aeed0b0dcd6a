#include "recipe/toolchain.h"

#include "driver/variables.h"
#include "recipe/fingerprint.h"
#include "recipe/recipe.h"

#include <string.h>

static enum reason add_devices(struct buffer *manifest, const struct targets *targets,
                               const struct device_driver **driver)
{
    /* The worker has no sub-devices, and a driver with late binaries compiles for the root anyway. */
    if (targets->has_sub_device && !targets->quirks->late_binary)
        fields_add_number(manifest, MANIFEST_SUB_DEVICE, 1);
    for (cl_uint kind = 0; kind < targets->kind_count; kind++) {
        const struct device *device = targets_describe(targets, kind);
        recipe_add_digest(manifest, MANIFEST_DEVICE, span_of_text(device->name), device->properties);
    }
    const struct device *first = targets_describe(targets, 0);
    *driver = device_driver(first, fingerprint_file);
    if (!*driver)
        return REASON_DRIVER_UNREADABLE;
    recipe_add_digest(manifest, MANIFEST_DRIVER, span_of_text(first->driver_version), (*driver)->digest);
    return REASON_NONE;
}

static enum reason add_variables(struct buffer *manifest, const struct quirks *quirks)
{
    struct span opaque = span_of_text(quirks->opaque_variables), value;
    if (variables_next_value(&opaque, &value))
        return REASON_DRIVER_VARIABLE;
    struct buffer list = {0};
    bool unchanged = variables_list(quirks, &list);
    for (size_t at = 0; at < list.size; at += strlen(list.data + at) + 1)
        fields_add_text(manifest, MANIFEST_VARIABLE, list.data + at);
    buffer_free(&list);
    return unchanged ? REASON_NONE : REASON_VARIABLE_CHANGED;
}

enum reason toolchain_describe(struct buffer *manifest, const struct targets *targets,
                               const struct device_driver **driver)
{
    enum reason reason = add_devices(manifest, targets, driver);
    return reason ? reason : add_variables(manifest, targets->quirks);
}
