/* Where an attempt's entry comes from, and where it goes: memory, the folders, then the remote. */
#pragma once

#include "program/request.h"

/* On a hit, puts a stand-in for `source` (NULL for a link) in the attempt's result. Otherwise sets `miss` or
 * `bypass`, and the attempt may hold a claim until cache_finish. */
bool cache_look_up(struct attempt *attempt, cl_program source);
/* After the real build; `built` is NULL if it failed, or if it may not be what the key describes. */
void cache_finish(struct attempt *attempt, cl_program built);
/* For an entry whose binary turned out wrong after it was loaded. */
void cache_distrust(struct digest key);
