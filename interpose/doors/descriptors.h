/* Keeps the application from closing LTTng's descriptors. */
#pragma once

/* With the layer alone, the application's calls of close go straight to the C library. Once the provider is
 * loaded, this rebinds those of the objects that were loaded since the last time. */
void descriptors_guard(void);
