/* Points the calls of loaded programs and libraries at our functions, where the dynamic linker has passed
 * over them: it rewrites the tables of addresses that the linker filled in. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct rebinding {
    const char *name;
    void *from; /* a call that the linker has bound to any other function is left alone */
    void *to;
};

/* Grows whenever an object is loaded. */
uint64_t rebind_loads(void);
/* Rebinds the objects that came after rebind_loads gave `since`, or all for 0. Returns the next `since`. */
uint64_t rebind(const struct rebinding *list, size_t count, uint64_t since);
/* The function that the global scope has under this name, as a call would reach it; NULL if none. */
void *rebind_global(const char *name);
