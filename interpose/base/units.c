#include "base/units.h"

#include "base/spelling.h"

#include <inttypes.h>

const struct unit units_of_size[] = {{1, {"", "b", "bytes"}},
                                     {UINT64_C(1) << 10, {"K", "kb", "kib"}},
                                     {UINT64_C(1) << 20, {"M", "mb", "mib"}},
                                     {UINT64_C(1) << 30, {"G", "gb", "gib"}},
                                     {UINT64_C(1) << 40, {"T", "tb", "tib"}},
                                     {0}};
const struct unit units_of_time[] = {{1, {"s", "", "sec", "second", "seconds"}},
                                     {60, {"m", "min", "minute", "minutes"}},
                                     {3600, {"h", "hour", "hours"}},
                                     {86400, {"d", "day", "days"}},
                                     {604800, {"w", "week", "weeks"}},
                                     {0}};

uint64_t units_worth(struct span name, const struct unit *units)
{
    for (const struct unit *unit = units; unit->worth; unit++) {
        for (size_t i = 0; i < COUNT_OF(unit->names) && unit->names[i]; i++) {
            if (spelling_is(span_trim(name), unit->names[i]))
                return unit->worth;
        }
    }
    return 0;
}

/* Not strtod, which follows the application's locale. */
double units_take_number(struct span *text)
{
    double number = 0, place = 1;
    bool digits = false, fraction = false;
    for (*text = span_trim(*text); text->size; *text = span_of(text->data + 1, text->size - 1)) {
        if (*text->data == '.' && !fraction) {
            fraction = true;
        } else if (*text->data >= '0' && *text->data <= '9') {
            number = number * 10 + (*text->data - '0');
            place *= fraction ? 10 : 1;
            digits = true;
        } else {
            break;
        }
    }
    return digits ? number / place : -1;
}

bool units_parse(struct span text, const struct unit *units, uint64_t *quantity)
{
    double number = units_take_number(&text), worth = (double)units_worth(text, units);
    bool valid = number >= 0 && worth > 0 && number * worth < 0x1p62;
    if (valid)
        *quantity = (uint64_t)(number * worth);
    return valid;
}

void units_show(uint64_t quantity, const struct unit *unit, struct buffer *out)
{
    while (unit[1].worth && quantity % unit[1].worth == 0)
        unit++;
    buffer_printf(out, "%" PRIu64 "%s", quantity / unit->worth, unit->names[0]);
}
