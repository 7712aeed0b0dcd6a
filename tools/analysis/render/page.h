/* The report as one HTML page that needs no other file. page.html, page.css and page.js draw it. */
#pragma once

#include "tools/analysis/model/profile.h"

#include <jansson.h>

/* `report` is the profile's summary. Says why, and returns false, if the file cannot be written. */
bool page_write(const char *path, const struct profile *profile, json_t *report);
