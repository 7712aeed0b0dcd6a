#include "doors/announce.h"

#include "base/environment.h"
#include "base/process.h"
#include "base/settings.h"
#include "driver/calls.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define VARIABLE "OPENCL_LAYERS"

/* The assignment that is in the environment, and how it should read. */
static char *lent, *intact;

static bool is_listed(struct span list, const char *own)
{
    for (struct span item; span_split(&list, ":", &item);) {
        if (span_is(item, own) || span_is(item, strrchr(own, '/') + 1))
            return true;
    }
    return false;
}

static bool is_preloaded(void)
{
    void *application = dlopen(NULL, RTLD_LAZY);
    bool found = application && calls_lookup(application, "clDeinitLayer");
    if (application)
        dlclose(application);
    return found;
}

bool announce_layer(void)
{
    static atomic_bool done;
    if (atomic_exchange(&done, true))
        return false;
    const char *own = process_own_path(), *others = environment_get(VARIABLE);
    /* Without the preload it was the loader that opened us, and it is reading the variable now. */
    if (!*own || strchr(own, ':') || settings_disabled() || !is_preloaded())
        return false;
    bool listed = is_listed(span_of_text(others), own);
    struct buffer assignment = {0};
    /* Every process comes here, and printf would cost it several page faults. */
    const char *pieces[] = {VARIABLE "=", others, others && *others && !listed ? ":" : "", listed ? "" : own};
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        buffer_add_span(&assignment, span_of_text(pieces[i]));
    intact = assignment.failed ? NULL : assignment.data;
    lent = intact ? strdup(intact) : NULL;
    char **changed = lent ? environment_with((char *[]){lent, NULL}) : NULL;
    if (changed)
        environ = changed;
    return true;
}

void announce_mend(void)
{
    char **slot = environment_slot(VARIABLE);
    char *copy = slot && *slot == lent && strcmp(lent, intact) != 0 ? strdup(intact) : NULL;
    if (copy)
        *slot = lent = copy;
}
