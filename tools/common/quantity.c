#include "tools/common/quantity.h"

#include "base/clock.h"
#include "base/units.h"

#include <glib.h>
#include <string.h>

/* Gives the number that the text begins with, and the rest. Unlike a setting, it may have an exponent. */
static bool split(const char *text, double *number, struct span *unit)
{
    char *rest;
    *number = g_ascii_strtod(text, &rest);
    *unit = span_trim(span_of_text(rest));
    return rest > text && *number >= 0;
}

static bool has_sign(const char *text)
{
    return strpbrk(text, "+-") == span_trim(span_of_text(text)).data;
}

bool quantity_parse_duration(const char *text, double bare_ns, double *ns)
{
    static const struct unit below_a_second[] = {
        {1, {"ns"}}, {1000, {"us", "µs"}}, {MILLISECOND, {"ms"}}, {0}};
    double number;
    struct span unit;
    if (!split(text, &number, &unit) || has_sign(text))
        return false;
    uint64_t worth = (units_worth(unit, units_of_time) * SECOND) ?: units_worth(unit, below_a_second);
    *ns = number * (unit.size ? (double)worth : bare_ns);
    return worth && *ns < 0x1p62;
}

bool quantity_parse_days(const char *text, double *days)
{
    static const struct unit units[] = {{1, {"", "d", "da", "day", "days"}}, {0}};
    struct span unit;
    return split(text, days, &unit) && units_worth(unit, units);
}

bool quantity_parse_percent(const char *text, double *percent)
{
    struct span unit;
    return split(text, percent, &unit) && !has_sign(text) && (!unit.size || span_is(unit, "%")) &&
           *percent < 0x1p62;
}
