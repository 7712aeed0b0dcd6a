/* Reads and copies `environ` itself. setenv is not safe while other threads read, and some programs, such as
 * bash, replace it and getenv with versions that do not work before main. */
#pragma once

#include <stddef.h>

/* Call when main has begun. From then on environment_get and environment_with are safe while another thread
 * calls setenv, which may free the array that they read. */
void environment_expect_threads(void);

/* The place in `environ` that defines `name`, or NULL. Only for a process that has one thread. */
char **environment_slot(const char *name);
/* The value, or NULL. */
const char *environment_get(const char *name);
/* A copy of `environ` with `changes` made, a list that ends in NULL or is NULL: "NAME=value" sets and "NAME"
 * removes. Free the array alone; its strings are borrowed. NULL without memory. */
char **environment_with(char *const changes[]);
