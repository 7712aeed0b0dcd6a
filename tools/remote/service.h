/* The worker's part in CLSHIM_REMOTE. Its children do the fetching and the uploading. */
#pragma once

/* Once, before the first fork: prepares what all the children must agree on. */
void service_start(void);
/* When the application is exiting or gone: its leases are renewed no longer. */
void service_finish(void);
