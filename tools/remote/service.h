/* The worker's part in CLSHIM_REMOTE. Its children do the fetching and the uploading. */
#pragma once

#include <stdbool.h>

/* Once, before the first fork: prepares what all the children must agree on. */
void service_start(void);
/* When the application is exiting or gone: its leases are renewed no longer. */
void service_finish(void);
/* False once a child has found the server down, or closed to writes. */
bool service_takes_uploads(void);
