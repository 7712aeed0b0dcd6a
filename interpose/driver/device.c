#include "driver/device.h"

#include <stdatomic.h>

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#define MAX_NESTING 8

struct known_device {
    struct device device;
    struct known_device *next;
    cl_device_id root;
    const void *driver_code;
    _Atomic(struct device_driver *) driver;
};

/* Root devices are never freed, so this only grows. */
static _Atomic(struct known_device *) known;

/* Part of every key: never change this list but to correct a wrong result. Sizes of memory and counts of
 * cores are left out, because they differ between like machines and do not reach the compiler. */
static const cl_device_info keyed_properties[] = {
    CL_DEVICE_NAME,
    CL_DEVICE_VENDOR,
    CL_DEVICE_VENDOR_ID,
    CL_DEVICE_TYPE,
    CL_DEVICE_VERSION,
    CL_DRIVER_VERSION,
    CL_DEVICE_PROFILE,
    CL_DEVICE_OPENCL_C_VERSION,
    CL_DEVICE_EXTENSIONS,
    CL_DEVICE_ADDRESS_BITS,
    CL_DEVICE_ENDIAN_LITTLE,
    CL_DEVICE_IMAGE_SUPPORT,
    CL_DEVICE_SINGLE_FP_CONFIG,
    CL_DEVICE_DOUBLE_FP_CONFIG,
    CL_DEVICE_MAX_WORK_GROUP_SIZE,
    CL_DEVICE_LOCAL_MEM_SIZE,
    CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT,
};

cl_device_id device_root(const cl_icd_dispatch *next, cl_device_id device)
{
    for (int depth = 0; depth < MAX_NESTING; depth++) {
        cl_device_id parent = NULL;
        if (next->clGetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE, sizeof parent, &parent, NULL) !=
                CL_SUCCESS ||
            !parent)
            break;
        device = parent;
    }
    return device;
}

static void add_property(const cl_icd_dispatch *next, cl_device_id device, cl_device_info name,
                         struct buffer *out)
{
    size_t size = 0;
    if (next->clGetDeviceInfo(device, name, 0, NULL, &size) != CL_SUCCESS)
        size = 0;
    buffer_add(out, &size, sizeof size);
    char *value = buffer_extend(out, size);
    if (value && size)
        out->failed = next->clGetDeviceInfo(device, name, size, value, NULL) != CL_SUCCESS;
}

/* Virtual machines give one name to processors with different instruction sets. */
static void add_instruction_set(struct buffer *out)
{
#ifdef __x86_64__
    unsigned a = 0, b = 0, c = 0, d = 0;
    __get_cpuid(1, &a, &b, &c, &d);
    /* The masks keep the family, the model and what a compiler can emit, not the microcode's mitigations. */
    const unsigned basic[] = {a & 0x0fff0ff0, c & 0x7ed83203};
    b = c = d = 0;
    __get_cpuid_count(7, 0, &a, &b, &c, &d);
    const unsigned extended[] = {b & 0xfc2f0128, c & 0x00005f42, d & 0x03c0010c};
    a = 0;
    __get_cpuid_count(7, 1, &a, &b, &c, &d);
    a &= 0x00a00030;
    buffer_add(out, basic, sizeof basic);
    buffer_add(out, extended, sizeof extended);
    buffer_add(out, &a, sizeof a);
#else
    const unsigned long features[] = {getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
    buffer_add(out, features, sizeof features);
#endif
}

/* Under a loader every object begins with its driver's dispatch table, which lies beneath all layers. */
static const void *find_driver_code(const cl_icd_dispatch *next, cl_platform_id platform, cl_device_id device)
{
    size_t size = 0;
    bool loaded = platform &&
                  next->clGetPlatformInfo(platform, CL_PLATFORM_ICD_SUFFIX_KHR, 0, NULL, &size) == CL_SUCCESS;
    return (loaded ? *(const cl_icd_dispatch **)device : next)->clGetDeviceInfo;
}

static bool describe(const cl_icd_dispatch *next, cl_device_id root, struct known_device *record)
{
    struct device *device = &record->device;
    char platform_name[256] = "", version[256] = "";
    cl_platform_id platform = NULL;
    cl_device_type type = 0;
    if (next->clGetDeviceInfo(root, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL) == CL_SUCCESS)
        next->clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name - 1, platform_name, NULL);
    next->clGetDeviceInfo(root, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    next->clGetDeviceInfo(root, CL_DEVICE_NAME, sizeof device->name - 1, device->name, NULL);
    next->clGetDeviceInfo(root, CL_DRIVER_VERSION, sizeof device->driver_version - 1, device->driver_version,
                          NULL);
    next->clGetDeviceInfo(root, CL_DEVICE_VERSION, sizeof version - 1, version, NULL);
    device->before_1_2 = strncmp(version, "OpenCL 1.2", strlen("OpenCL 1.2")) < 0;
    device->quirks = quirks_for(platform_name);
    record->driver_code = find_driver_code(next, platform, root);

    struct buffer properties = {0};
    for (size_t i = 0; i < COUNT_OF(keyed_properties); i++)
        add_property(next, root, keyed_properties[i], &properties);
    buffer_add_span(&properties, span_of_text(platform_name));
    if (type & CL_DEVICE_TYPE_CPU)
        add_instruction_set(&properties);
    device->properties = digest_of(buffer_span(&properties));
    bool complete = !properties.failed;
    buffer_free(&properties);
    return complete;
}

static struct known_device *find_known(cl_device_id root)
{
    struct known_device *device = atomic_load(&known);
    while (device && device->root != root)
        device = device->next;
    return device;
}

const struct device *device_describe(const cl_icd_dispatch *next, cl_device_id handle)
{
    struct known_device *device = find_known(handle);
    if (device)
        return &device->device;
    cl_device_id root = device_root(next, handle);
    device = find_known(root);
    if (device)
        return &device->device;
    device = calloc(1, sizeof *device);
    if (!device || !describe(next, root, device)) {
        free(device);
        return NULL;
    }
    device->root = root;
    device->next = atomic_load(&known);
    while (!atomic_compare_exchange_weak(&known, &device->next, device))
        continue;
    return &device->device;
}

/* No lock: identifying takes the dynamic linker's, which a thread that builds in a constructor already holds.
 */
const struct device_driver *device_driver(const struct device *device, libraries_hasher *hash)
{
    struct known_device *record = (struct known_device *)device;
    struct device_driver *driver = atomic_load(&record->driver), *none = NULL;
    if (driver)
        return driver;
    driver = calloc(1, sizeof *driver);
    if (driver &&
        libraries_identify(record->driver_code, device->quirks, hash, &driver->digest, &driver->path) &&
        atomic_compare_exchange_strong(&record->driver, &none, driver))
        return driver;
    free(driver);
    return none;
}
