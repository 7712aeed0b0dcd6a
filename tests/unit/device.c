/* Describing a device whose driver is awkward in one way or another. */
#include "recipe/targets.h"

#include "base/process.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

struct _cl_device_id {
    const cl_icd_dispatch *dispatch;
    cl_device_info refuses;
    /* It answers this query in its own way. */
    cl_device_info differs;
};

static cl_int device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
                          size_t *size_out)
{
    assert_int_not_equal(name, CL_DEVICE_PROFILE);
    assert_int_equal((uintptr_t)value % sizeof(void *), 0);
    if (name == CL_DEVICE_PARENT_DEVICE || (value && name == device->refuses))
        return CL_INVALID_VALUE;
    const cl_device_type type = CL_DEVICE_TYPE_GPU;
    const char *text = name == device->differs        ? "other"
                       : name == CL_DEVICE_EXTENSIONS ? "cl_intel_device_attribute_query"
                                                      : "text";
    struct span answer =
        name == CL_DEVICE_TYPE ? span_of(&type, sizeof type) : span_of(text, strlen(text) + 1);
    if (size_out)
        *size_out = answer.size;
    if (value)
        memcpy(value, answer.data, answer.size);
    return CL_SUCCESS;
}

static cl_int platform_info(cl_platform_id platform, cl_platform_info name, size_t size, void *value,
                            size_t *out)
{
    return CL_SUCCESS;
}

/* In this test a context is its only device. */
static cl_int context_info(cl_context context, cl_context_info name, size_t size, void *value,
                           size_t *size_out)
{
    *(cl_device_id *)value = (cl_device_id)context;
    *size_out = sizeof context;
    return CL_SUCCESS;
}

/* cmocka's library stands for the driver's. */
static void *find_function(cl_platform_id platform, const char *name)
{
    assert_string_equal(name, "clIcdGetFunctionAddressForPlatformKHR");
    return (void *)cmocka_set_test_filter;
}

static const cl_icd_dispatch loader = {
    .clGetDeviceInfo = device_info,
    .clGetPlatformInfo = platform_info,
    .clGetContextInfo = context_info,
    .clGetExtensionFunctionAddressForPlatform = find_function,
};

static void a_device_that_does_not_answer_is_unreadable(void **state)
{
    static struct _cl_device_id device = {&loader, CL_DEVICE_EXTENSIONS, 0};
    struct targets targets;
    assert_int_equal(targets_choose(&targets, &loader, (cl_context)&device, NULL, 0, NULL),
                     REASON_DEVICE_UNREADABLE);
    device.refuses = 0;
    assert_int_equal(targets_choose(&targets, &loader, (cl_context)&device, NULL, 0, NULL), REASON_NONE);
}

static void devices_of_one_name_differ_by_what_reaches_the_compiler(void **state)
{
    static struct _cl_device_id usual = {&loader, 0, 0}, larger = {&loader, 0, CL_DEVICE_GLOBAL_MEM_SIZE};
    static struct _cl_device_id others[] = {{&loader, 0, CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE},
                                            {&loader, 0, 0x4250 /* CL_DEVICE_IP_VERSION_INTEL */},
                                            {&loader, 0, 0x4251 /* CL_DEVICE_ID_INTEL */}};
    struct digest properties = device_describe(&loader, &usual)->properties;
    assert_true(digest_equal(properties, device_describe(&loader, &larger)->properties));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(digest_equal(properties, device_describe(&loader, &others[i])->properties));
}

static bool hash_nothing(const struct libraries *files, struct digest *digest)
{
    return true;
}

static void a_driver_of_icd_2_is_found_without_its_dispatch_table(void **state)
{
    static struct _cl_device_id device;
    cl_icd_dispatch *table = calloc(1, sizeof *table);
    memcpy(table, &(uintptr_t){sizeof(void *) == 8 ? 0x4F50454E434C3331 : 0x434C3331}, sizeof(void *));
    device.dispatch = table;
    const struct device_driver *driver;
    char detail[DRIVER_DETAIL_SIZE];
    assert_int_equal(device_driver(device_describe(&loader, &device), hash_nothing, &driver, detail),
                     REASON_NONE);
    assert_non_null(strstr(driver->path, "libcmocka"));
}

static void a_row_is_chosen_by_name_and_version(void **state)
{
    assert_true(quirks_for_version("rusticl", 22)->keeps_kernel_answers);
    assert_false(quirks_for_version("rusticl", 25)->keeps_kernel_answers);
    assert_ptr_equal(quirks_for_version("rusticl", 0), quirks_for_version("rusticl", 25));
    assert_string_equal(quirks_for("Intel(R) OpenCL NPU")->platform, "");
    assert_ptr_not_equal(quirks_for("Intel(R) CPU Runtime for OpenCL(TM) Applications"), quirks_for(""));
    assert_string_equal(quirks_for_version("Other", 22)->platform, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_device_that_does_not_answer_is_unreadable),
        cmocka_unit_test(devices_of_one_name_differ_by_what_reaches_the_compiler),
        cmocka_unit_test(a_driver_of_icd_2_is_found_without_its_dispatch_table),
        cmocka_unit_test(a_row_is_chosen_by_name_and_version),
    };
    process_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
