/* Collects device times while the application waits for long, so that a trace shows which command never
 * ended.
 *
 * That takes a thread, which lives only while a session wants every command's times. It calls the driver only
 * while one of the application's threads is waiting in it, and not after exit has begun. */
#pragma once

/* Put these around a call that may block. The second takes what the first returned, or 0. */
unsigned long_wait_begin(void);
void long_wait_end(unsigned wait);
