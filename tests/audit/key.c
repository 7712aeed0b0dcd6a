/* Asks the shim's own code what it makes of the first device's driver. Prints the files in the key, and each
 * variable named on stdin that is in the key, steers the header scan or is a bypass.
 *
 * Usage: audit_key [WORD]. The driver's row of quirks first loses each item that holds WORD. */
#include "driver/device.h"

#include "base/process.h"
#include "driver/variables.h"
#include "tests/common/programs/app.h"

static struct quirks row;

static void take_out(const char *word)
{
    const char **lists[] = {&row.variables,      &row.possible_variables, &row.effect_variables,
                            &row.compiler_words, &row.companions,         &row.bundled};
    static struct buffer kept[COUNT_OF(lists)];
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (struct span rest = span_of_text(*lists[i]), item; span_split(&rest, " ", &item);)
            buffer_printf(&kept[i], "%.*s ", span_contains(item, word) ? 0 : (int)item.size, item.data);
        *lists[i] = kept[i].data;
    }
}

static bool print_files(const struct libraries *list, struct digest *digest)
{
    for (size_t i = 0; i < list->count; i++)
        printf("file\t%s\n", list->files[i].path);
    return true;
}

static bool names_folders(const char *name)
{
    for (struct span rest = span_of_text(row.folder_variables), item; span_split(&rest, " ", &item);) {
        if (span_is(item, name))
            return true;
    }
    return false;
}

int main(int argc, char **argv)
{
    static const cl_icd_dispatch loader = {
        .clGetPlatformInfo = clGetPlatformInfo,
        .clGetDeviceInfo = clGetDeviceInfo,
        .clGetExtensionFunctionAddressForPlatform = clGetExtensionFunctionAddressForPlatform,
    };
    process_start();
    struct app app = app_open(0);
    struct device *device = (struct device *)device_describe(&loader, app.device);
    row = *device->quirks;
    device->quirks = &row;
    if (argc > 1)
        take_out(argv[1]);

    const struct device_driver *driver;
    char detail[DRIVER_DETAIL_SIZE] = "", name[256], assignment[260];
    enum reason reason = device_driver(device, print_files, &driver, detail);
    if (reason)
        fprintf(stderr, "%s: %s\n", reason_row(reason)->name, detail);
    if (row.opaque_file)
        printf("file\t%s\n", row.opaque_file);
    while (scanf("%255s", name) == 1) {
        snprintf(assignment, sizeof assignment, "%s=1", name);
        if (variables_steer(&row, assignment) || names_folders(name))
            printf("variable\t%s\n", name);
    }
    app_close(&app);
    return reason != REASON_NONE;
}
