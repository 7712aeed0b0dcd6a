#include "driver/device.h"

#include "base/environment.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#define MAX_NESTING 8
/* With this in a dispatch table's first slot, cl_khr_icd 2.0 lets the driver leave the others empty. */
#define ICD2_TAG ((uintptr_t)(sizeof(void *) == 8 ? 0x4F50454E434C3331 : 0x434C3331))

struct known_device {
    struct device device;
    struct known_device *next;
    cl_device_id root;
    const void *driver_code;
    enum quirks_processor processor;
    _Atomic(struct device_driver *) driver;
};

/* Root devices are never freed, so this only grows. */
static _Atomic(struct known_device *) known;

/* cl_intel_device_attribute_query, which old headers lack. */
#define INTEL_IP_VERSION 0x4250
#define INTEL_DEVICE_ID 0x4251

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

static struct known_device *find_known(cl_device_id root)
{
    struct known_device *device = atomic_load(&known);
    while (device && device->root != root)
        device = device->next;
    return device;
}

cl_device_id device_root(const cl_icd_dispatch *next, cl_device_id device)
{
    for (int depth = 0; depth < MAX_NESTING && !find_known(device); depth++) {
        cl_device_id parent = NULL;
        if (next->clGetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE, sizeof parent, &parent, NULL) !=
                CL_SUCCESS ||
            !parent)
            break;
        device = parent;
    }
    return device;
}

/* A property that the driver does not know is empty. `value` is a buffer of its own, since Mesa refuses to
 * write a number to an address that is not aligned. */
static bool ask(const cl_icd_dispatch *next, cl_device_id device, cl_device_info name, struct buffer *value)
{
    size_t size = 0;
    buffer_truncate(value, 0);
    /* Asking crashes AMD's driver on an offline device, and the other properties imply the answer. */
    if (name == CL_DEVICE_PROFILE) {
        buffer_add(value, "FULL_PROFILE", sizeof "FULL_PROFILE");
        return !value->failed;
    }
    if (next->clGetDeviceInfo(device, name, 0, NULL, &size) != CL_SUCCESS)
        size = 0;
    char *room = buffer_extend(value, size);
    if (!size)
        return room && name != CL_DEVICE_NAME;
    return room && next->clGetDeviceInfo(device, name, size, room, NULL) == CL_SUCCESS;
}

static void copy_if_it_fits(void *to, size_t room, const struct buffer *value)
{
    if (value->size <= room)
        memcpy(to, value->data, value->size);
}

/* Virtual machines give one name to processors with different instruction sets. */
static enum quirks_processor add_instruction_set(struct buffer *out, cl_uint floats_in_a_vector)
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
    /* A driver that reports narrower vectors than the processor has was told to compile for another. */
    if (extended[0] & bit_AVX512F)
        return floats_in_a_vector == 16 ? QUIRKS_AVX512 : QUIRKS_ANY_PROCESSOR;
    return extended[0] & bit_AVX2 && floats_in_a_vector == 8 ? QUIRKS_AVX2 : QUIRKS_ANY_PROCESSOR;
#else
    const unsigned long features[] = {getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
    buffer_add(out, features, sizeof features);
    return QUIRKS_ANY_PROCESSOR;
#endif
}

static bool add_property(const cl_icd_dispatch *next, cl_device_id root, cl_device_info name,
                         struct buffer *value, struct buffer *properties)
{
    if (!ask(next, root, name, value))
        return false;
    buffer_add(properties, &value->size, sizeof value->size);
    buffer_add_span(properties, buffer_span(value));
    return true;
}

/* Under a loader every object begins with its driver's dispatch table, which lies beneath all layers. */
static const void *find_driver_code(const cl_icd_dispatch *next, cl_platform_id platform, cl_device_id device)
{
    size_t size = 0;
    bool loaded = platform &&
                  next->clGetPlatformInfo(platform, CL_PLATFORM_ICD_SUFFIX_KHR, 0, NULL, &size) == CL_SUCCESS;
    if (!loaded)
        return next->clGetDeviceInfo;
    const cl_icd_dispatch *table = *(const cl_icd_dispatch **)device;
    if ((uintptr_t)table->clGetPlatformIDs != ICD2_TAG)
        return table->clGetDeviceInfo;
    Dl_info info;
    if (dladdr(table, &info))
        return table;
    return next->clGetExtensionFunctionAddressForPlatform(platform, "clIcdGetFunctionAddressForPlatformKHR");
}

/* Each property is asked for once, for the key and for the record alike. Returns 0 or an errno. */
static int describe(const cl_icd_dispatch *next, cl_device_id root, struct known_device *record)
{
    struct device *device = &record->device;
    struct buffer properties = {0}, value = {0};
    cl_device_type type = 0;
    cl_uint floats_in_a_vector = 0;
    size_t count = 0;
    bool before_2_0 = true, has_intel_ids = false;
    for (; count < COUNT_OF(keyed_properties) &&
           add_property(next, root, keyed_properties[count], &value, &properties);
         count++) {
        switch (keyed_properties[count]) {
        case CL_DEVICE_NAME:
            copy_if_it_fits(device->name, sizeof device->name - 1, &value);
            break;
        case CL_DRIVER_VERSION:
            copy_if_it_fits(device->driver_version, sizeof device->driver_version - 1, &value);
            device->driver_major = (unsigned)strtoul(value.data, NULL, 10);
            break;
        case CL_DEVICE_VERSION:
            device->before_1_2 = strncmp(value.data, "OpenCL 1.2", strlen("OpenCL 1.2")) < 0;
            before_2_0 = strncmp(value.data, "OpenCL 2.0", strlen("OpenCL 2.0")) < 0;
            break;
        case CL_DEVICE_EXTENSIONS:
            has_intel_ids = span_contains(buffer_span(&value), "cl_intel_device_attribute_query");
            break;
        case CL_DEVICE_TYPE:
            copy_if_it_fits(&type, sizeof type, &value);
            break;
        case CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT:
            copy_if_it_fits(&floats_in_a_vector, sizeof floats_in_a_vector, &value);
            break;
        default:
            break;
        }
    }
    bool answered = count == COUNT_OF(keyed_properties);
    /* OpenCL C 2.0 has it as a macro, and AMD derives it from the size of the memory. */
    if (answered && !before_2_0)
        answered = add_property(next, root, CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE, &value, &properties);
    /* Intel gives one name to GPUs of several generations. */
    if (answered && has_intel_ids && type & CL_DEVICE_TYPE_GPU)
        answered = add_property(next, root, INTEL_IP_VERSION, &value, &properties) &&
                   add_property(next, root, INTEL_DEVICE_ID, &value, &properties);

    char platform_name[256] = "";
    cl_platform_id platform = NULL;
    if (next->clGetDeviceInfo(root, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL) == CL_SUCCESS)
        next->clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name - 1, platform_name, NULL);
    device->quirks = quirks_for_version(platform_name, device->driver_major);
    record->driver_code = find_driver_code(next, platform, root);
    buffer_add_span(&properties, span_of_text(platform_name));
    if (type & CL_DEVICE_TYPE_CPU)
        record->processor = add_instruction_set(&properties, floats_in_a_vector);
    if (device->quirks->processor_variable && environment_get(device->quirks->processor_variable))
        record->processor = QUIRKS_ANY_PROCESSOR;
    device->properties = digest_of(buffer_span(&properties));

    int error = properties.failed || value.failed ? ENOMEM : answered ? 0 : EIO;
    buffer_free(&properties);
    buffer_free(&value);
    return error;
}

const struct device *device_describe(const cl_icd_dispatch *next, cl_device_id handle)
{
    cl_device_id root = device_root(next, handle);
    struct known_device *device = find_known(root);
    if (device)
        return &device->device;
    device = calloc(1, sizeof *device);
    int error = device ? describe(next, root, device) : ENOMEM;
    if (error) {
        free(device);
        errno = error;
        return NULL;
    }
    device->root = root;
    device->next = atomic_load(&known);
    while (!atomic_compare_exchange_weak(&known, &device->next, device))
        continue;
    return &device->device;
}

enum reason device_list_files(const struct device *device, struct libraries *files,
                              char detail[DRIVER_DETAIL_SIZE])
{
    const struct known_device *record = (const struct known_device *)device;
    return libraries_list(files, record->driver_code, device->quirks, record->processor, detail);
}

bool device_is_identified(const struct device *device)
{
    return atomic_load(&((struct known_device *)device)->driver) != NULL;
}

/* There is no lock: this takes the dynamic linker's, which a thread that builds in a constructor holds. */
enum reason device_driver(const struct device *device, device_hasher *hash,
                          const struct device_driver **driver, char detail[DRIVER_DETAIL_SIZE])
{
    struct known_device *record = (struct known_device *)device;
    *driver = atomic_load(&record->driver);
    if (*driver)
        return REASON_NONE;
    struct device_driver *made = calloc(1, sizeof *made), *none = NULL;
    if (!made)
        return REASON_NO_MEMORY;
    enum reason reason = device_list_files(device, &made->files, detail);
    made->path = made->files.driver;
    if (!reason && !hash(&made->files, &made->digest))
        reason = errno == ENOMEM ? REASON_NO_MEMORY : REASON_DRIVER_UNREADABLE;
    if (reason || !atomic_compare_exchange_strong(&record->driver, &none, made)) {
        libraries_free(&made->files);
        free(made);
    }
    *driver = reason ? NULL : atomic_load(&record->driver);
    return reason;
}
