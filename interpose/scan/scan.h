/* Finds every file that a compiler could read for a source, without running it.
 *
 * The scan follows the preprocessor's lexical rules. It takes every branch of an #if but those that are
 * certainly skipped, and it follows a name into every folder where it exists, not only the first. So it may
 * list more files than the compiler reads, never fewer, and a new file that shadows a header changes the
 * list. Paths stay as spelled, so the list is the same in another working directory. What cannot be proved
 * ends the scan with a reason. */
#pragma once

#include "scan/request.h"

struct scan_result scan_includes(const struct scan_input *input);
