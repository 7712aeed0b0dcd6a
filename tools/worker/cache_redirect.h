/* Keeps a build out of the caches that drivers have for themselves. PoCL's may hold anything, and the user
 * may delete any of them as soon as the application has ended: a driver that wrote there would bring it back.
 */
#pragma once

#include <stdbool.h>

/* Before a driver is opened: gives the scratch folder to PoCL, and to another driver if its own is not
 * there. False if there is no scratch folder. */
bool cache_redirect_begin(void);
