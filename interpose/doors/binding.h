/* Gives an extension function of a driver a wrapper. Each platform has its own pointers, so wrappers are
 * drawn from a fixed stock.
 *
 * Every such function takes only integers and pointers, twelve at most, which both of our ABIs pass one to a
 * word. So one signature serves all, whatever the headers know; words beyond the real ones are never used. */
#pragma once

#include "driver/opencl.h"

#include <stdbool.h>

#define BINDING_WORDS 12

struct binding;

struct extension {
    const char *name;
    uintptr_t (*handle)(const struct binding *binding, uintptr_t words[BINDING_WORDS]);
    int position;        /* of the argument that the handler cares about */
    bool returns_object; /* or anything else that is not a status */
};

struct binding {
    const struct extension *extension;
    const cl_icd_dispatch *next;
    void *real;
};

/* The same wrapper for the same function each time; NULL when the stock is used up. */
void *binding_wrap(struct binding binding);
uintptr_t binding_forward(const struct binding *binding, const uintptr_t words[BINDING_WORDS]);
