/* Starts a program that the application cannot notice: it is not the application's child, raises no SIGCHLD,
 * runs no fork handlers, and holds none of the application's descriptors. */
#pragma once

#include <stdbool.h>

/* The one descriptor that the program inherits, beside /dev/null on the first three. */
#define SPAWN_FD 3

/* Runs argv[0] in a session of its own, with a copy of `fd` as SPAWN_FD. False if it did not start. */
bool spawn_detached(char *const argv[], char *const environment[], int fd);
