/* The self-test in words, as it goes. It reads the objects that --json prints. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* With `json`, the words go to stderr, and stdout is left for the JSON. */
void display_start(bool json, const json_t *kept_settings);
/* On a terminal, shows what is running until the next line replaces it. */
void display_activity(const char *scenario, const char *activity);
void display_clear_activity(void);

void display_device(const json_t *device);
void display_scenario(const json_t *scenario);
void display_conclusion(const json_t *device);
