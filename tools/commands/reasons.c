#include "tools/commands/reasons.h"

static const struct {
    const char *word;
    const char *meaning;
} reasons[] = {
    {"damaged", "the entry was damaged, and is replaced"},
    {"newer-format", "the entry was written by a newer clshim, and is replaced"},
    {"refused", "the driver did not take the entry's binary, so it is replaced"},
    {"refresh", "CLSHIM_CACHE is refresh"},
    {"binary-refused", "the driver refuses its own binary; `clshim clear` makes it try again"},
    {"no-source", "the application made this program from a binary"},
    {"source-unreadable", "the driver does not give back the text that it was given"},
    {"invalid-call", "the call's arguments are not valid"},
    {"device-list", "the list of devices is unusual, or a link is for only some of them"},
    {"partial-rebuild", "a built program was built again for only some of its devices"},
    {"rebuilt", "the program was built before, and this driver keeps something of earlier builds"},
    {"failed-before", "an earlier build of the program failed, and this driver does not recover"},
    {"kernels-attached", "the program still had kernels"},
    {"library", "making a library generates no code; the link that uses it is cached"},
    {"unknown-input", "an input of the link was not cached, or was compiled for other devices"},
    {"unknown-extension", "the application uses an extension on programs that clshim does not know"},
    {"driver-unreadable", "the driver's files cannot be read, or changed while the process ran"},
    {"driver-variable", "a variable unlocks driver settings that cannot all be known"},
    {"variable-changed", "a variable that steers the compiler changed after the first OpenCL call"},
    {"inputs-changed", "a header or variable changed during the build"},
    {"macro-include", "a macro gives a header's name"},
    {"time-macro", "the source uses the date or time"},
    {"unique-source", "PyOpenCL made the source unique; set PYOPENCL_NO_CACHE=1"},
    {"header-not-found", "a header is in none of the known places; name its folder with -I"},
    {"unknown-option", "an option reads or writes other files"},
    {"assembler-include", "inline assembly includes a file"},
    {"unclear-source", "compilers could disagree on where a comment or string ends"},
    {"special-header", "a header is not a regular file"},
    {"unreadable-header", "a header cannot be read"},
    {"too-many-headers", "there are too many headers"},
    {"headers-too-large", "the headers are too large"},
    {"no-memory", "memory ran short"},
};

const char *reasons_meaning(struct span reason)
{
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        if (span_is(reason, reasons[i].word))
            return reasons[i].meaning;
    }
    return NULL;
}
