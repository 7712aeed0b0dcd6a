/* Finds the loader that a caller would have reached without us. A process may hold several. */
#pragma once

#include "doors/door.h"

/* Set once it is known that every caller reaches the same loader, which is so for a linked program. */
extern _Atomic(struct door *) loaders_common_door __attribute__((visibility("hidden")));

/* The door for code at this address that calls our exported symbols; NULL if the process has no loader. */
struct door *loaders_door_of_caller(const void *address);
/* What dlsym should give this caller instead of a loader's wrapped function; NULL to let the lookup be. */
void *loaders_substitute(void *library, const char *name, const void *caller);

/* Keeps the library at this address loaded for good, since we hold pointers into it. */
void loaders_pin(const void *address);
/* A function of the door's loader that its table has no place for; NULL if the loader lacks it. */
void *loaders_find(const struct door *door, const char *name);
/* Whether the loader that holds this function reads OPENCL_LAYERS. */
bool loaders_has_layers(const void *function);
