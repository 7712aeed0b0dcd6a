/* The program and the libraries in this process, and this library's place among them. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* NULL if the address lies in none. */
struct link_map *objects_at(const void *address);
/* A handle to close, or NULL if it is not loaded. "" names the program. */
void *objects_open_loaded(const char *name, int flags);
/* Whether this address is in the program, or in a library that was loaded before this one. */
bool objects_is_before_us(const void *address);
/* Whether this library comes before the C library, so that its close and dlsym are the ones in use. */
bool objects_we_are_preloaded(void);
/* Whether this library must do nothing: it is disabled, or another copy of it was loaded first. */
bool objects_we_stand_aside(void);
