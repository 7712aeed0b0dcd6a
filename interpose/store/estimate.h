/* A running estimate of the cache's size, in one small file, so that storing never has to list the cache. */
#pragma once

#include <stdint.h>

#define ESTIMATE_UNKNOWN (-1)

/* In bytes; ESTIMATE_UNKNOWN if the file is missing or damaged. */
int64_t estimate_read(void);
void estimate_start_if_empty(void);
/* An estimate that is unknown stays so. */
void estimate_add(int64_t bytes);
/* Takes the size that a listing found, and what estimate_read gave before that listing. */
void estimate_correct(int64_t before, uint64_t listed);
