/* A set of 64-bit numbers, kept as a sorted array in a buffer. */
#pragma once

#include "base/bytes.h"

bool numbers_have(const struct buffer *set, uint64_t number);
/* True if it was new, and there was memory for it. */
bool numbers_add(struct buffer *set, uint64_t number);
/* Makes a set of a buffer that numbers were appended to in any order. */
void numbers_sort(struct buffer *set);
