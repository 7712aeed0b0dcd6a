/* Prints the scan of a source: a path a line, then "!REASON DETAIL" if there is one.
 * Usage: scan-list FILE OPTIONS */
#include "base/files.h"
#include "driver/quirks.h"
#include "scan/scan.h"

#include <stdio.h>

static void print_path(const struct scan_file *file, void *context)
{
    puts(file->path);
}

int main(int argc, char **argv)
{
    struct buffer source = {0};
    if (argc != 3 || !files_read(argv[1], SIZE_MAX, &source)) {
        fputs("usage: scan-list FILE OPTIONS\n", stderr);
        return 2;
    }
    struct span options = span_of_text(argv[2]);
    struct scan_result result = scan_includes(
        &(struct scan_input){.source = buffer_span(&source),
                             /* Clang alone does not define __OPENCL_VERSION__. */
                             .macros = {QUIRKS_MACROS_POSSIBLE, "__OPENCL_C_VERSION__", QUIRKS_MACROS_NEVER},
                             .options = &options,
                             .option_count = 1,
                             .found = print_path});
    if (result.reason)
        printf("!%s %s\n", reason_row(result.reason)->name, result.detail);
    buffer_free(&source);
    return 0;
}
