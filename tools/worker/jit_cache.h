/* NVIDIA's driver keeps the machine code of each build in its own cache. Taking it from there spares making
 * it a second time, which takes half as long as the whole build. */
#pragma once

#include "driver/quirks.h"

/* Appends a RECORD_NATIVE field, if the build that made this entry left the code for that kind's PTX. */
bool jit_cache_find(struct buffer *fields, struct span body, unsigned kind, const struct quirks *quirks);
