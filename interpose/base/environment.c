#include "base/environment.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool defines(const char *assignment, const char *name)
{
    size_t length = strcspn(name, "=");
    return strncmp(assignment, name, length) == 0 && assignment[length] == '=';
}

char **environment_slot(const char *name)
{
    for (char **slot = environ; slot && *slot; slot++) {
        if (**slot == *name && defines(*slot, name))
            return slot;
    }
    return NULL;
}

const char *environment_get(const char *name)
{
    char **slot = environment_slot(name);
    return slot ? *slot + strlen(name) + 1 : NULL;
}

static size_t length_of(char *const list[])
{
    size_t length = 0;
    while (list && list[length])
        length++;
    return length;
}

char **environment_with(char *const changes[])
{
    char **present = environ;
    size_t present_count = length_of(present), change_count = length_of(changes), count = 0;
    char **copy = calloc(present_count + change_count + 1, sizeof *copy);
    if (!copy)
        return NULL;
    for (size_t i = 0; i < present_count && present[i]; i++) {
        size_t change = 0;
        while (change < change_count && !defines(present[i], changes[change]))
            change++;
        if (change == change_count)
            copy[count++] = present[i];
    }
    for (size_t i = 0; i < change_count; i++) {
        if (strchr(changes[i], '='))
            copy[count++] = changes[i];
    }
    return copy;
}
