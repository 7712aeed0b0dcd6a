#include "tools/worker/warming.h"

#include "backends/carried.h"
#include "base/clock.h"
#include "base/settings.h"
#include "driver/own_cache.h"
#include "recipe/binaries.h"
#include "recipe/compose.h"
#include "recipe/losses.h"
#include "recipe/reproduce.h"
#include "store/store.h"
#include "tools/worker/jobs.h"
#include "tools/worker/native.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* False if the program's folder holds a damaged file, which PoCL has then put into the entry's binary. */
static bool folder_is_sound(struct span body, const struct quirks *quirks)
{
    struct span folder = carried_folder(body, quirks);
    struct buffer names = {0};
    bool sound = true;
    char top[PATH_MAX];
    if (folder.size && own_cache_find(quirks, top))
        own_cache_list(quirks, top, folder, 0, &names);
    for (size_t at = 0; sound && at < names.size; at += strlen(names.data + at) + 1) {
        struct buffer content = {0};
        sound = own_cache_read(quirks, top, names.data + at, &content);
        buffer_free(&content);
    }
    buffer_free(&names);
    return sound;
}

static const char *build_and_store(const struct recipe *recipe, const struct key *key,
                                   const struct targets *targets, const char *application)
{
    cl_int status;
    uint64_t started = clock_now();
    cl_program program = reproduce_recipe(recipe, targets, &status);
    if (!program)
        return "the build failed";
    struct buffer entry = {0};
    struct key after = {0};
    const char *failure = NULL;
    if (!compose_start(&entry, program, recipe, key, targets, clock_now() - started, application) ||
        !binaries_take(&entry, program, targets) ||
        !folder_is_sound(entry_body(buffer_span(&entry)), targets->quirks) ||
        !compose_prove(&entry, recipe, key, targets))
        failure = "the driver gave no usable binary";
    else if (!jobs_key_holds(&after, key->digest, recipe, targets) || after.scan.stamp != key->scan.stamp ||
             !key_undisturbed(key))
        failure = "its inputs changed during the build";
    if (!failure && targets->quirks->binary_is_ptx && settings.native && recipe_makes_executable(recipe) &&
        native_devices_are_shared())
        native_add(&entry, targets);
    if (!failure && !jobs_store(&entry, key->digest, targets->quirks))
        failure = "the entry cannot be written";
    targets->next->clReleaseProgram(program);
    key_free(&after);
    buffer_free(&entry);
    return failure;
}

static void warm_for(const struct recipe *recipe, const struct targets *targets, const char *application,
                     struct warming *result)
{
    struct key key = {0};
    struct buffer entry = {0};
    enum reason reason = losses_check(recipe, targets->quirks);
    if (!reason)
        reason = reproduce_key(&key, recipe, targets);
    const char *failure = reason ? reason_row(reason)->name : NULL;
    bool present =
        !failure && settings.cache != CACHE_REFRESH && store_search(key.digest, &entry) == REASON_NONE;
    while (present && !key_fits(&key, entry_body(buffer_span(&entry)))) {
        buffer_free(&entry);
        present = store_search(key.digest, &entry) == REASON_NONE;
    }
    present = present && !carried_is_all(entry_body(buffer_span(&entry)));
    if (!failure && !present) {
        carried_restore(entry.size ? entry_body(buffer_span(&entry)) : span_of(NULL, 0), targets->quirks);
        key_watch(&key);
        failure = build_and_store(recipe, &key, targets, application);
    }
    ++*(failure ? &result->failed : present ? &result->present : &result->built);
    if (failure)
        snprintf(result->why, sizeof result->why, "%.60s: %s %.50s", targets_describe(targets, 0)->name,
                 failure, key.scan.detail);
    buffer_free(&entry);
    key_free(&key);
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
