/* A file that the user named for a result. "-" is stdout. Both functions say what went wrong. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

FILE *output_open(const char *path);
bool output_close(FILE *file, const char *path);
