/* Decides which calls get a stack.
 *
 * Calls are sorted into origins by what is free to know: the return address, the depth of the stack, and the
 * kernel or kind. Each origin is sampled by itself, so a rare origin is not lost among frequent ones. Its
 * first calls all get a stack, and later ones by chance, ever more rarely: no period in the application can
 * hide a stack. */
#pragma once

#include "trace/events.h"

/* The number of an origin; 0 on a thread that serves no call. */
static inline uint32_t sampling_origin(struct trace_caller caller, const void *subject)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t mixed = ((caller.address * odd + caller.depth) * odd + (uintptr_t)subject) * odd;
    return caller.address ? (uint32_t)(mixed >> 32) | 1 : 0;
}

/* 0 if this call gets no stack. Otherwise the number of calls that its stack stands for. */
uint32_t sampling_draw(uint32_t origin, uint64_t now);
/* Call it with each stack that was taken. */
void sampling_note(uint32_t origin, const struct trace_stack *stack);
