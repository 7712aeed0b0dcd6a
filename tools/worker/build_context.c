#include "tools/worker/build_context.h"

#include "base/log.h"
#include "base/settings.h"
#include "driver/calls.h"
#include "driver/variables.h"
#include "recipe/record.h"
#include "tools/common/cli.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void add_devices(struct build_context *context, cl_platform_id platform)
{
    cl_uint room = OPENCL_MAX_DEVICES - context->device_count, count = 0;
    if (room && context->cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, room,
                                            context->devices + context->device_count, &count) == CL_SUCCESS)
        context->device_count += count < room ? count : room;
}

#define ASK_FOR(extra, failure, result, name, version, parameters, arguments)                                \
    table.name = ask(platform, #name);

/* From cl_khr_icd 2.0 on, a driver may leave its table empty, and give each function by name. */
static const cl_icd_dispatch *table_of(cl_platform_id platform, void *(*find)(const char *))
{
    static cl_icd_dispatch table;
    const cl_icd_dispatch *own = *(const cl_icd_dispatch **)platform;
    void *(*ask)(cl_platform_id, const char *) =
        own->clGetDeviceIDs ? NULL : find("clIcdGetFunctionAddressForPlatformKHR");
    if (!ask)
        return own;
    CALLS_WRAPPED(ASK_FOR, )
    return &table;
}

bool build_context_open_driver(struct build_context *context, const char *path)
{
    *context = (struct build_context){0};
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *(*find)(const char *) = library ? dlsym(library, "clGetExtensionFunctionAddress") : NULL;
    cl_int (*list)(cl_uint, cl_platform_id *, cl_uint *) = find ? find("clIcdGetPlatformIDsKHR") : NULL;
    cl_platform_id platforms[OPENCL_MAX_PLATFORMS];
    cl_uint count = 0;
    if (!list || list(OPENCL_MAX_PLATFORMS, platforms, &count) != CL_SUCCESS || !count) {
        log_note("worker: cannot use the driver %s", path);
        return false;
    }
    context->cl = table_of(platforms[0], find);
    for (cl_uint i = 0; i < count && i < OPENCL_MAX_PLATFORMS; i++)
        add_devices(context, platforms[i]);
    return true;
}

bool build_context_choose(struct build_context *context, cl_uint count, const cl_device_id *devices)
{
    struct targets *targets = &context->targets;
    if (targets->context && targets->count == count &&
        memcmp(targets->devices, devices, count * sizeof *devices) == 0)
        return true;
    if (targets->context)
        context->cl->clReleaseContext(targets->context);
    cl_context handle = context->cl->clCreateContext(NULL, count, devices, NULL, NULL, NULL);
    return !targets_choose(targets, context->cl, handle, NULL, 0, NULL);
}

static cl_device_id find_like(const struct build_context *context, struct span wanted, bool by_name)
{
    for (cl_uint i = 0; i < context->device_count; i++) {
        const struct device *device = device_describe(context->cl, context->devices[i]);
        if (device && (by_name ? span_is(fields_find(wanted, PAIR_NAME), device->name)
                               : digest_equal(fields_digest(wanted, PAIR_VALUE), device->properties)))
            return context->devices[i];
    }
    return NULL;
}

bool build_context_choose_like(struct build_context *context, struct span manifest, bool by_name)
{
    cl_device_id chosen[TARGETS_MAX];
    cl_uint count = 0;
    FIELDS_EACH (field, manifest) {
        if (field.tag != MANIFEST_DEVICE)
            continue;
        cl_device_id device = find_like(context, field.value, by_name);
        if (!device || count == TARGETS_MAX)
            return false;
        chosen[count++] = device;
    }
    return count && build_context_choose(context, count, chosen);
}

void build_context_set_variables(struct span manifest)
{
    static struct buffer names;
    buffer_add_span(&names, span_of_text(settings.key_env));
    FIELDS_EACH (field, manifest) {
        if (field.tag != MANIFEST_VARIABLE)
            continue;
        char *name = cli_need_memory(span_copy(field.value)), *equals = strchr(name, '=');
        /* What steers no driver was in the key through CLSHIM_KEY_ENV. */
        bool by_setting = !variables_steer(NULL, name);
        if (equals) {
            *equals = '\0';
            setenv(name, equals + 1, 1);
        }
        if (by_setting)
            buffer_printf(&names, " %s", name);
        free(name);
    }
    settings.key_env = names.data;
    variables_note();
}

void build_context_enter(struct span directory)
{
    char *path = span_copy(directory);
    if ((!path || chdir(path) != 0) && chdir("/") != 0)
        log_note("worker: cannot change directory: %m");
    free(path);
}
