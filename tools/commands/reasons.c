#include "tools/commands/reasons.h"

#include "base/reasons.h"

const char *reasons_meaning(struct span name)
{
    enum reason reason = reason_named(name);
    return reason > REASON_PENDING ? reason_row(reason)->explanation : NULL;
}
