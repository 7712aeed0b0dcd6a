/* This thread's stack, in the form of the `frames` field in docs/tracing.md. */
#pragma once

#include <stdint.h>

/* From the frame with the return address `first` outwards. A text to free; NULL without memory. */
char *stack_describe(uintptr_t first, uint64_t now);
