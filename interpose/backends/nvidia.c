#include "backends/nvidia.h"

#include "backends/carried.h"
#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/settings.h"
#include "driver/own_cache.h"
#include "jobs/remote.h"
#include "recipe/storing.h"
#include "recipe/toolchain.h"
#include "store/folder.h"
#include "store/store.h"

#include <stdatomic.h>

#define MAX_PLATFORMS 16

static struct start_up look_up(const cl_icd_dispatch *next, cl_device_id device, const struct quirks *quirks)
{
    struct start_up start_up = {.since = own_cache_now()};
    struct targets targets = {
        .next = next, .quirks = quirks, .count = 1, .kind_count = 1, .devices = {device}};
    struct buffer entry = {0};
    const struct device_driver *driver;
    char detail[DRIVER_DETAIL_SIZE];
    FILES_PATH(top);
    if (!own_cache_find_empty(quirks, top) || folder_check() == FOLDER_UNSAFE ||
        !device_describe(next, device) || toolchain_describe(&start_up.manifest, &targets, &driver, detail) ||
        start_up.manifest.failed)
        return start_up;
    struct digest key = digest_of(buffer_span(&start_up.manifest));
    if (settings.cache == CACHE_REFRESH || (store_search(key, &entry) && !storing_fetch(key, false, &entry)))
        start_up.quirks = storing_is_allowed() ? quirks : NULL;
    else if (carried_restore_into(entry_body(buffer_span(&entry)), quirks, top))
        log_note("%s: the driver's start-up kernels are back", digest_text(key).text);
    buffer_free(&entry);
    return start_up;
}

static bool names_platform(const cl_context_properties *properties, cl_platform_id platform)
{
    while (properties && *properties && *properties != CL_CONTEXT_PLATFORM)
        properties += 2;
    return properties && *properties && properties[1] == (cl_context_properties)platform;
}

/* The application's handles are only compared, since they may be invalid. */
struct start_up start_up_begin(const cl_icd_dispatch *next, const cl_context_properties *properties,
                               cl_device_id device)
{
    /* The last loader that had no such driver. */
    static _Atomic(const cl_icd_dispatch *) without;
    if (settings.cache == CACHE_OFF || next == without)
        return (struct start_up){0};
    KEEP_ERRNO;
    NO_CANCELLATION;
    cl_platform_id platforms[MAX_PLATFORMS] = {0};
    bool has_driver = false;
    next->clGetPlatformIDs(MAX_PLATFORMS, platforms, NULL);
    for (cl_platform_id *platform = platforms; platform < platforms + MAX_PLATFORMS && *platform;
         platform++) {
        cl_device_id devices[TARGETS_MAX] = {0};
        char name[128] = "";
        next->clGetPlatformInfo(*platform, CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
        const struct quirks *quirks = quirks_for(name);
        if (quirks->own_cache.start_up_head)
            next->clGetDeviceIDs(*platform, CL_DEVICE_TYPE_ALL, TARGETS_MAX, devices, NULL);
        has_driver |= devices[0] != NULL;
        for (size_t i = 0; i < TARGETS_MAX && devices[i]; i++) {
            if (device ? device == devices[i] : names_platform(properties, *platform))
                return look_up(next, devices[i], quirks);
        }
    }
    if (!has_driver)
        without = next;
    return (struct start_up){0};
}

static void save(const struct start_up *start_up)
{
    struct digest key = digest_of(buffer_span(&start_up->manifest));
    struct buffer names = {0}, entry = {0};
    FILES_PATH(top);
    if (!own_cache_find(start_up->quirks, top))
        return;
    own_cache_list(start_up->quirks, top, span_of(NULL, 0), start_up->since, &names);
    entry_begin(&entry);
    fields_add(&entry, RECORD_MANIFEST, buffer_span(&start_up->manifest));
    fields_add_number(&entry, RECORD_CREATED, clock_wall());
    fields_add_text(&entry, RECORD_APPLICATION, program_invocation_short_name);
    /* They are one file. A second would be another process's program, and we cannot tell which. */
    if (carried_add(&entry, span_of(NULL, 0), start_up->quirks, top, buffer_span(&names)) == 1 &&
        entry_seal(&entry, key) && storing_write(buffer_span(&entry)))
        remote_publish(key);
    buffer_free(&names);
    buffer_free(&entry);
}

void start_up_end(struct start_up *start_up)
{
    KEEP_ERRNO;
    NO_CANCELLATION;
    if (start_up->quirks)
        save(start_up);
    buffer_free(&start_up->manifest);
}
