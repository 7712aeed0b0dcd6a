#include "tools/common/quantity.h"

#include "base/bytes.h"

#include <glib.h>

struct unit {
    const char *name;
    double factor;
};

static bool parse(const char *text, const struct unit *units, size_t count, double *value)
{
    g_autofree char *copy = g_strstrip(g_strdup(text));
    char *rest;
    double number = g_ascii_strtod(copy, &rest);
    if (!g_ascii_isdigit(*copy) && *copy != '.')
        return false;
    bool has_number = rest > copy;
    g_strchug(rest);
    for (size_t i = 0; has_number && i < count; i++) {
        if (g_ascii_strcasecmp(rest, units[i].name) == 0) {
            *value = number * units[i].factor;
            return *value < 0x1p62;
        }
    }
    return false;
}

bool quantity_parse_duration(const char *text, double bare_ns, double *ns)
{
    const double hour = 3600e9, day = 24 * hour, week = 7 * day;
    const struct unit units[] = {
        {"", bare_ns}, {"ns", 1},     {"us", 1e3}, {"µs", 1e3},    {"ms", 1e6},     {"s", 1e9},
        {"m", 60e9},   {"min", 60e9}, {"h", hour}, {"hour", hour}, {"hours", hour}, {"d", day},
        {"day", day},  {"days", day}, {"w", week}, {"week", week}, {"weeks", week}};
    return parse(text, units, COUNT_OF(units), ns);
}

bool quantity_parse_percent(const char *text, double *percent)
{
    static const struct unit units[] = {{"", 1}, {"%", 1}};
    return parse(text, units, COUNT_OF(units), percent);
}
