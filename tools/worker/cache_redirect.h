/* Keeps a job out of the cache that the application's driver has for itself. The user may delete that folder
 * as soon as the application has ended, and a driver that wrote there would bring it back. */
#pragma once

#include "recipe/targets.h"

/* Before a driver is opened: gives the scratch folder to drivers with late binaries, and to any other whose
 * own is gone. False if there is none. */
bool cache_redirect_begin(void);
/* Before a link's recipe is built: unpacks the objects that the application linked. The driver finds a link's
 * launched kernels by its objects' bytes, and those differ from one compile to the next. */
void cache_redirect_add_objects(struct span manifest, const struct targets *targets);
/* Before a recipe is built: brings in the marks of recipe/salt.h, so that no suspect file is copied later. */
void cache_redirect_add_marks(void);
/* After a recipe is built: copies in what the application's driver compiled for it, carried or not. */
void cache_redirect_add_launched(const struct quirks *quirks);
