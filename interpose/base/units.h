/* Sizes and durations as people type them: a number, perhaps spaces, and a unit in any case. */
#pragma once

#include "base/bytes.h"

struct unit {
    uint64_t worth;
    const char *names[5]; /* the first is the one to show */
};

/* In bytes and in seconds. A table goes from the smallest unit up, and ends in one without worth. */
extern const struct unit units_of_size[], units_of_time[];

/* What the unit of this name is worth; 0 if there is none. */
uint64_t units_worth(struct span name, const struct unit *units);
/* Takes a plain decimal number off the front; negative if there is none. */
double units_take_number(struct span *text);
/* "1.5 GiB", "30d". Rounds down, and refuses 2^62 or more. */
bool units_parse(struct span text, const struct unit *units, uint64_t *quantity);
/* Appends a quantity in the largest unit that divides it. */
void units_show(uint64_t quantity, const struct unit *unit, struct buffer *out);
