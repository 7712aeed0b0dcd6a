/* Numbers with units, as people type them: in any case, with or without spaces. None is negative. */
#pragma once

#include <stdbool.h>

/* "200ms", "1.5 s". A bare number counts in units of `bare_ns`. */
bool quantity_parse_duration(const char *text, double bare_ns, double *ns);
/* "7", "7 days". No other unit, since "3m" for three months would be taken as minutes. */
bool quantity_parse_days(const char *text, double *days);
/* "10", "2.5%" */
bool quantity_parse_percent(const char *text, double *percent);
