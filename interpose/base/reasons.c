#include "base/reasons.h"

static const struct reason_row rows[REASON_COUNT] = {
    {"", OUTCOME_HIT, "", ""},
#define REASON(value, name, outcome, explanation, remedy) {name, OUTCOME_##outcome, explanation, remedy},
#include "base/reasons.def"
#undef REASON
};

const struct reason_row *reason_row(enum reason reason)
{
    return &rows[reason];
}

enum reason reason_named(struct span name)
{
    enum reason reason = REASON_COUNT - 1;
    while (reason && !span_is(name, rows[reason].name))
        reason--;
    return reason;
}

const char *outcome_name(enum outcome outcome)
{
    static const char names[OUTCOME_COUNT][8] = {"hit", "miss", "bypass", "error"};
    return names[outcome];
}

enum outcome outcome_named(struct span name)
{
    enum outcome outcome = 0;
    while (outcome < OUTCOME_COUNT && !span_is(name, outcome_name(outcome)))
        outcome++;
    return outcome;
}
