#include "tools/worker/warming.h"

#include "base/settings.h"
#include "store/entry.h"
#include "tools/remote/upload.h"
#include "tools/worker/build_context.h"
#include "tools/worker/builder.h"
#include "tools/worker/cache_redirect.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void warm_for(const struct recipe *recipe, const struct targets *targets, const char *application,
                     struct warming *result)
{
    struct built built =
        builder_run(&(struct order){*recipe, span_of_text(application), .scope = WAIT_ALL}, targets);
    ++*(built.reason ? &result->failed : built.outcome == BUILT_PRESENT ? &result->present : &result->built);
    if (built.reason)
        snprintf(result->why, sizeof result->why, "%.60s: %s %.50s", targets_describe(targets, 0)->name,
                 reason_row(built.reason)->name, built.detail);
    else
        upload_entry(built.key);
}

static bool is_first_of_its_kind(const struct build_context *context, cl_uint index)
{
    const struct device *device = device_describe(context->cl, context->devices[index]);
    for (cl_uint i = 0; device && i < index; i++) {
        const struct device *earlier = device_describe(context->cl, context->devices[i]);
        if (earlier && digest_equal(earlier->properties, device->properties))
            return false;
    }
    return device != NULL;
}

void warming_run(struct span entry, const char *only, struct warming *result)
{
    struct span body = entry_body(entry), manifest = fields_find(body, RECORD_MANIFEST);
    struct recipe recipe;
    build_context_set_variables(manifest);
    cache_redirect_begin();
    struct build_context context = {.cl = opencl_loader()};
    if (!recipe_read(fields_find(body, RECORD_RECIPE), &recipe))
        return;
    context.device_count = context.cl ? opencl_devices(context.cl, context.devices) : 0;
    char *application = span_copy(fields_find(body, RECORD_APPLICATION));
    build_context_enter(fields_find(body, RECORD_DIRECTORY));
    for (cl_uint i = 0; i < context.device_count; i++) {
        if (is_first_of_its_kind(&context, i) &&
            (!only || strcasestr(device_describe(context.cl, context.devices[i])->name, only)) &&
            build_context_choose(&context, 1, &context.devices[i]))
            warm_for(&recipe, &context.targets, application, result);
    }
    if (!only && fields_count(manifest, MANIFEST_DEVICE) > 1 &&
        build_context_choose_like(&context, manifest, true))
        warm_for(&recipe, &context.targets, application, result);
    free(application);
    if (!*result->why)
        snprintf(result->why, sizeof result->why, "no OpenCL device%s", only ? " of that name" : "");
}
