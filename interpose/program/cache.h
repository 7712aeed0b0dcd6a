/* Where a build's entry comes from, and where it goes: memory, the folders, then the remote. */
#pragma once

#include "program/request.h"

/* On a hit, puts a stand-in for `source` (NULL for a link) in the request's result. Otherwise the request has
 * a reason, and may hold a claim until cache_finish. */
void cache_look_up(struct request *request, cl_program source);
/* Before the driver compiles: chooses the salt, and prepares for storing the result if that is to be done. */
void cache_prepare_compile(struct request *request);
/* Stores `built` if the request is a miss, and gives up the claim. `built` is NULL if there is nothing fit to
 * store. If the driver found all its work done in the files that an entry carried, the request becomes a hit.
 */
void cache_finish(struct request *request, cl_program built);
/* For an entry whose binary turned out wrong after it was loaded. */
void cache_distrust(struct digest key);
