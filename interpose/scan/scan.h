/* Finds every file that a compiler could read for a source, without running it.
 *
 * The scan follows the preprocessor's lexical rules and ignores its conditions, and it follows a name into
 * every folder where it exists, not only the first. So it may list more files than the compiler reads, never
 * fewer, and a new file that shadows a header changes the list. Paths stay as spelled, so the list is the
 * same in another working directory. What cannot be proved ends the scan with a reason. */
#pragma once

#include "base/digest.h"
#include "base/reasons.h"

/* A header given to clCompileProgram. */
struct scan_header {
    struct span name;
    struct span text;
};

struct scan_input {
    struct span source;
    /* The application's options, and those that the driver takes from variables. */
    const struct span *options;
    size_t option_count;
    const struct scan_header *headers;
    size_t header_count;
    /* Folders that the driver searches unasked, separated by colons. "." is always searched. */
    struct span folders;
    /* Told of each file, once for each spelling, in an order that depends only on the inputs. For a file
     * that was met before under another path, `content` covers that path too. */
    void (*found)(const char *path, struct digest content, void *context);
    void *context;
};

struct scan_result {
    /* REASON_NONE if the list is complete. */
    enum reason reason;
    /* For people: the file, option or macro behind the reason. */
    char detail[256];
    /* Changes whenever a listed file is written, even if its content is put back. */
    uint64_t stamp;
};

struct scan_result scan_includes(const struct scan_input *input);
