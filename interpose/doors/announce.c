#include "doors/announce.h"

#include "base/bytes.h"
#include "base/environment.h"
#include "base/process.h"
#include "doors/objects.h"

#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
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

extern void *__libc_stack_end;

/* The bytes of the auxiliary vector, which the kernel puts behind the environment; none if that has moved. */
UNSANITIZED static struct span vector_behind(char **end)
{
    if ((uintptr_t)end < (uintptr_t)__libc_stack_end || (uintptr_t)end > getauxval(AT_RANDOM))
        return (struct span){0};
    const ElfW(auxv_t) *vector = (const void *)(end + 1);
    size_t count = 1;
    while (vector[count - 1].a_type != AT_NULL)
        count++;
    return span_of(vector, count * sizeof *vector);
}

/* Some programs look for the vector behind `environ`, so a longer copy of that must have it too. */
static void add_to_environment(char *assignment)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    struct buffer copy = {0};
    buffer_add(&copy, environ, count * sizeof *environ);
    buffer_add(&copy, (char *[]){assignment, NULL}, 2 * sizeof *environ);
    buffer_add_span(&copy, environ ? vector_behind(environ + count) : (struct span){0});
    if (!copy.failed)
        environ = (char **)copy.data;
}

bool announce_layer(void)
{
    static atomic_bool done;
    if (atomic_exchange(&done, true))
        return false;
    const char *own = process_own_path(), *others = environment_get(VARIABLE);
    /* Without the preload it was the loader that opened us, and it is reading the variable now. */
    if (!*own || strchr(own, ':') || !objects_we_are_preloaded() || objects_we_stand_aside())
        return false;
    bool listed = is_listed(span_of_text(others), own);
    struct buffer assignment = {0};
    /* Every process comes here, and printf would cost it several page faults. */
    const char *pieces[] = {VARIABLE "=", others, others && *others && !listed ? ":" : "", listed ? "" : own};
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        buffer_add_span(&assignment, span_of_text(pieces[i]));
    intact = assignment.failed ? NULL : assignment.data;
    lent = intact ? strdup(intact) : NULL;
    char **slot = environment_slot(VARIABLE);
    if (lent && slot)
        *slot = lent;
    else if (lent)
        add_to_environment(lent);
    return true;
}

void announce_mend(void)
{
    char **slot = environment_slot(VARIABLE);
    char *copy = slot && *slot == lent && strcmp(lent, intact) != 0 ? strdup(intact) : NULL;
    if (copy)
        *slot = lent = copy;
}
