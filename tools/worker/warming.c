#include "tools/worker/warming.h"

#include "base/clock.h"
#include "base/settings.h"
#include "jobs/outbox.h"
#include "store/store.h"
#include "tools/worker/build_context.h"
#include "tools/worker/builder.h"
#include "tools/worker/cache_redirect.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* One context for each device, and the last for several at once. Opening one can take longer than a build. */
static struct build_context contexts[OPENCL_MAX_DEVICES + 1];

/* Finding an entry has marked it as used, though no application used it. */
static void restore_time(struct digest key, uint64_t used)
{
    char path[PATH_MAX];
    struct timespec time = {(time_t)(used / SECOND), (long)(used % SECOND)};
    if (store_path(key, path))
        utimensat(AT_FDCWD, path, (struct timespec[]){time, time}, 0);
}

static void warm_for(struct order *order, uint64_t used, const struct targets *targets,
                     struct warming *result)
{
    order->scope = builder_least_scope(&order->recipe, targets);
    struct built built = builder_run(order, targets);
    ++*(built.reason ? &result->failed : built.outcome == BUILT_PRESENT ? &result->present : &result->built);
    if (built.reason)
        snprintf(result->why, sizeof result->why, "%.60s: %s %.50s", targets_describe(targets, 0)->name,
                 reason_row(built.reason)->name, built.detail);
    else if (store_has(built.key) && (built.outcome == BUILT_NEW || !outbox_was_sent(built.key)))
        outbox_add(built.key);
    if (built.outcome == BUILT_PRESENT)
        restore_time(built.key, used);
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

static void open_drivers(struct span manifest)
{
    build_context_set_variables(manifest);
    cache_redirect_begin();
    contexts->cl = opencl_loader();
    contexts->device_count = contexts->cl ? opencl_devices(contexts->cl, contexts->devices) : 0;
    for (size_t i = 1; i < COUNT_OF(contexts); i++)
        contexts[i] = *contexts;
}

void warming_run(struct span entry, uint64_t used, const char *only, struct warming *result)
{
    struct span body = entry_body(entry), manifest = fields_find(body, RECORD_MANIFEST);
    /* Builds that share the processors are slower than the application's own, which is what a hit saves. */
    struct order order = {.application = fields_find(body, RECORD_APPLICATION),
                          .most_build_ns = fields_number(body, RECORD_BUILD_NS)};
    if (!recipe_read(fields_find(body, RECORD_RECIPE), &order.recipe))
        return;
    if (!contexts->cl)
        open_drivers(manifest);
    build_context_enter(fields_find(body, RECORD_DIRECTORY));
    for (cl_uint i = 0; i < contexts->device_count; i++) {
        struct build_context *context = &contexts[i];
        if (is_first_of_its_kind(context, i) &&
            (!only || strcasestr(device_describe(context->cl, context->devices[i])->name, only)) &&
            build_context_choose(context, 1, &context->devices[i]))
            warm_for(&order, used, &context->targets, result);
    }
    struct build_context *several = &contexts[OPENCL_MAX_DEVICES];
    if (!only && fields_count(manifest, MANIFEST_DEVICE) > 1 &&
        build_context_choose_like(several, manifest, true))
        warm_for(&order, used, &several->targets, result);
    if (!*result->why)
        snprintf(result->why, sizeof result->why, "no OpenCL device%s", only ? " of that name" : "");
}
