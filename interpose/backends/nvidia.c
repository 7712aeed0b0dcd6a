#include "backends/nvidia.h"

#include "backends/carried.h"
#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/settings.h"
#include "driver/own_cache.h"
#include "jobs/remote.h"
#include "recipe/binaries.h"
#include "recipe/storing.h"
#include "recipe/toolchain.h"
#include "store/folder.h"
#include "store/store.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define MAX_PLATFORMS 16

/* Takes the name of the next kernel that the PTX defines off its front. A line such as ".visible .entry
 * NAME(" begins a definition, or a mere declaration if a semicolon follows the parameters. */
static bool next_ptx_kernel(struct span *rest, struct span *name)
{
    for (struct span line; span_split(rest, "\n", &line);) {
        struct span word = {0};
        while (span_split(&line, " \t", &word) && *word.data == '.' && !span_is(word, ".entry"))
            continue;
        if (!span_is(word, ".entry") || !span_split(&line, " \t(", name))
            continue;
        const char *end = rest->data + rest->size, *after = memchr(line.data, ')', (size_t)(end - line.data));
        if (after && !span_starts_with(span_trim(span_of(after + 1, (size_t)(end - after - 1))), ";"))
            return true;
    }
    return false;
}

static bool create_from_ptx(struct buffer *kernels, const cl_icd_dispatch *next, cl_program program,
                            struct span ptx)
{
    for (struct span name; next_ptx_kernel(&ptx, &name);) {
        char *text = span_copy(name);
        cl_kernel kernel = text ? next->clCreateKernel(program, text, NULL) : NULL;
        free(text);
        buffer_add(kernels, &kernel, kernel ? sizeof kernel : 0);
        if (kernel && kernels->failed)
            next->clReleaseKernel(kernel);
        if (!kernel || kernels->failed)
            return false;
    }
    return true;
}

/* Every call that lists or counts kernels corrupts the heap if a name has about 250 characters. The binary,
 * which is PTX, names them too. */
static bool create_kernels(struct buffer *kernels, cl_program program, const struct targets *targets)
{
    struct buffer binaries = {0};
    bool taken = binaries_take(&binaries, program, targets);
    struct span ptx = fields_find(buffer_span(&binaries), RECORD_BINARY);
    bool created =
        taken && span_contains(ptx, ".version") && create_from_ptx(kernels, targets->next, program, ptx);
    buffer_free(&binaries);
    return created;
}

const struct backend backend_nvidia = {.job = JOB_NATIVE, .create_kernels = create_kernels};

static void note_any(const char *path, const char *name, void *any)
{
    *(bool *)any = true;
}

static bool find_empty_cache(const struct quirks *quirks, char top[PATH_MAX])
{
    bool any = false;
    return own_cache_name(quirks, top) && (files_each(top, note_any, &any) ? !any : errno == ENOENT);
}

static struct start_up look_up(const cl_icd_dispatch *next, cl_device_id device, const struct quirks *quirks)
{
    struct start_up start_up = {0};
    struct targets targets = {.next = next,
                              .quirks = quirks,
                              .backend = &backend_nvidia,
                              .count = 1,
                              .kind_count = 1,
                              .devices = {device}};
    struct buffer entry = {0};
    const struct device_driver *driver;
    char detail[DRIVER_DETAIL_SIZE];
    FILES_PATH(top);
    if (!find_empty_cache(quirks, top) || folder_check() == FOLDER_UNSAFE || !device_describe(next, device) ||
        toolchain_describe(&start_up.manifest, &targets, &driver, detail) || start_up.manifest.failed)
        return start_up;
    struct digest key = digest_of(buffer_span(&start_up.manifest));
    if (settings.cache == CACHE_REFRESH || (store_search(key, &entry) && !storing_fetch(key, false, &entry)))
        start_up.quirks = storing_is_allowed() ? quirks : NULL;
    else if (own_cache_has_room(quirks, entry.size) &&
             carried_restore(entry_body(buffer_span(&entry)), quirks, top))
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
        if (quirks->backend == QUIRKS_NVIDIA)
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

struct harvest {
    const struct quirks *quirks;
    const char *top;
    struct buffer entry;
    size_t count;
};

static void harvest_file(const char *path, void *argument)
{
    struct harvest *harvest = argument;
    struct span name = span_of_text(path + strlen(harvest->top) + 1);
    struct buffer content = {0};
    if (own_cache_carries(harvest->quirks, name) && own_cache_read(harvest->top, name, &content) &&
        quirks_head_has(buffer_span(&content), QUIRKS_PTX_MARK))
        harvest->count += carried_add(&harvest->entry, span_of(NULL, 0), name, buffer_span(&content));
    buffer_free(&content);
}

/* The cache was empty, and the kernels are one file. A second would be another process's program, and we
 * could not tell which. */
static void save(const struct start_up *start_up)
{
    struct digest key = digest_of(buffer_span(&start_up->manifest));
    FILES_PATH(top);
    struct harvest harvest = {start_up->quirks, .top = top};
    if (!own_cache_find(start_up->quirks, top))
        return;
    carried_begin_entry(&harvest.entry, buffer_span(&start_up->manifest));
    own_cache_each(top, 3, harvest_file, &harvest);
    if (harvest.count == 1 && update_put(key, &harvest.entry))
        remote_publish(key);
    buffer_free(&harvest.entry);
}

void start_up_end(struct start_up *start_up)
{
    KEEP_ERRNO;
    NO_CANCELLATION;
    if (start_up->quirks)
        save(start_up);
    buffer_free(&start_up->manifest);
}
