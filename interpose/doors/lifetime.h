/* What the shim does when it is loaded, at the first OpenCL call, and at exit. */
#pragma once

/* Before the first call reaches a driver. Later calls do nothing. */
void lifetime_start(void);
/* After a build or a program's last release: hands the pool's count to the store, and guards descriptors from
 * newly loaded libraries. In a destructor that runs after ours, it does again what exit would. */
void lifetime_update_counts(void);
