/* The scratch folder in which a batch's child or a helper writes all but entries. It lies in the cache
 * folder, or in TMPDIR if libraries cannot be loaded from there. The child may be killed at any moment, so
 * others remove it. */
#pragma once

/* Makes it at the first call; NULL if that fails. The path leads through a descriptor. So it needs no quotes
 * in build options, and a driver cannot bring back the folders above it once they are deleted. */
const char *scratch_folder(void);
/* The folder in it for drivers' caches. Call scratch_folder first. */
const char *scratch_caches(void);
/* Removes all that one of its folders holds. */
void scratch_empty(const char *folder);
/* Removes the folders of this user's children that have ended. */
void scratch_sweep(void);
