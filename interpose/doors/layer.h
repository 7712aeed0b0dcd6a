/* The way in through the loader, which sees every call however the application found the function. */
#pragma once

/* Appends this library to OPENCL_LAYERS, once. */
void layer_announce(void);
