/* What the shim does when it is loaded, at the first OpenCL call, and at exit. */
#pragma once

/* Before the first call reaches a driver. Later calls do nothing. */
void lifetime_start(void);
/* After a build: hands the pool's count to the store and, if a destructor is building after ours has run,
 * does again what exit would. */
void lifetime_after_build(void);
