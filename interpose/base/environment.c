#include "base/environment.h"

#include "base/process.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The process that may wait for the C library's lock. In a forked child its owner may be gone. */
static atomic_uint guarded_generation;

void environment_expect_threads(void)
{
    guarded_generation = process_generation;
}

static bool defines(const char *assignment, const char *name)
{
    size_t length = strcspn(name, "=");
    return strncmp(assignment, name, length) == 0 && assignment[length] == '=';
}

static char **find(char **list, const char *name)
{
    for (char **slot = list; slot && *slot; slot++) {
        if (**slot == *name && defines(*slot, name))
            return slot;
    }
    return NULL;
}

char **environment_slot(const char *name)
{
    return find(environ, name);
}

UNSANITIZED static size_t length_of(char *const list[])
{
    size_t length = 0;
    while (list && __atomic_load_n(&list[length], __ATOMIC_RELAXED))
        length++;
    return length;
}

/* The array's pointers are copied before any is followed. If setenv has freed it meanwhile, some are garbage,
 * but then `environ` has moved by the time that setenv returns. Removing a variable that is not there waits
 * for that, and changes nothing. The first two places are where a freed block is overwritten. */
UNSANITIZED static char **copy_environ(size_t spare)
{
    for (;;) {
        char **present = __atomic_load_n(&environ, __ATOMIC_ACQUIRE);
        size_t length = length_of(present);
        char **copy = calloc(length + spare + 2, sizeof *copy);
        for (size_t i = 0; copy && i < length; i++)
            copy[i] = __atomic_load_n(&present[i], __ATOMIC_RELAXED);
        if (!copy || !present || guarded_generation != process_generation)
            return copy;
        unsetenv("CLSHIM_NEVER_SET");
        if (present == __atomic_load_n(&environ, __ATOMIC_ACQUIRE) && present[0] == copy[0] &&
            (!length || present[1] == copy[1]))
            return copy;
        free(copy);
    }
}

const char *environment_get(const char *name)
{
    char **copy = guarded_generation ? copy_environ(0) : NULL;
    char **slot = find(copy ? copy : environ, name);
    const char *value = slot ? *slot + strlen(name) + 1 : NULL;
    free(copy);
    return value;
}

char **environment_with(char *const changes[])
{
    size_t change_count = length_of(changes), count = 0;
    char **copy = copy_environ(change_count);
    if (!copy)
        return NULL;
    for (size_t i = 0; copy[i]; i++) {
        size_t change = 0;
        while (change < change_count && !defines(copy[i], changes[change]))
            change++;
        if (change == change_count)
            copy[count++] = copy[i];
    }
    for (size_t i = 0; i < change_count; i++) {
        if (strchr(changes[i], '='))
            copy[count++] = changes[i];
    }
    copy[count] = NULL;
    return copy;
}
