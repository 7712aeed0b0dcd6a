#include "tools/analysis/model/charge.h"

static void free_evidence(void *evidence)
{
    g_free(((struct evidence *)evidence)->text);
}

struct charge charge_new(void)
{
    struct charge charge = {.evidence = g_array_new(false, false, sizeof(struct evidence))};
    g_array_set_clear_func(charge.evidence, free_evidence);
    return charge;
}

void charge_free(struct charge *charge)
{
    tally_free(&charge->calls);
    g_array_unref(charge->evidence);
    g_free(charge->message);
}

void charge_add(struct charge *charge, const struct tally *calls, uint64_t count, double ns,
                const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_array_append_vals(charge->evidence, &(struct evidence){ns, g_strdup_vprintf(format, arguments)}, 1);
    va_end(arguments);
    charge->count += count;
    charge->ns += ns;
    if (calls)
        tally_merge(&charge->calls, calls);
}
