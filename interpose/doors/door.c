#include "doors/door.h"

#include "base/lock.h"
#include "base/log.h"
#include "base/settings.h"
#include "doors/handlers.h"
#include "doors/lifetime.h"

#include <string.h>

static struct door doors[DOOR_COUNT];
static atomic_uint opened;
static struct lock lock;

/* A function pointer carries no context, so each door has its own copy of each function. The first call takes
 * a detour, which keeps the usual path free of a stack frame. */
#define DEFINE_ENTRANCE(number, result, name, version, parameters, arguments)                                \
    __attribute__((cold, noinline)) static result first_##number##_##name parameters                         \
    {                                                                                                        \
        door_decide(&doors[number]);                                                                         \
        return doors[number].entrance.name arguments;                                                        \
    }                                                                                                        \
    static result enter_##number##_##name parameters                                                         \
    {                                                                                                        \
        enum door_role role = door_role(&doors[number]);                                                     \
        if (__builtin_expect(role == DOOR_HANDLES, 1))                                                       \
            return handle_##name(&doors[number].next, CALLS_UNWRAP arguments);                               \
        return role == DOOR_FORWARDS ? doors[number].next.name arguments                                     \
                                     : first_##number##_##name arguments;                                    \
    }

#define SET_ENTRANCE(number, result, name, version, parameters, arguments)                                   \
    doors[number].entrance.name = doors[number].next.name ? enter_##number##_##name : NULL;

/* Code, not a table: a table's relocations would cost every process that loads us. */
#define DEFINE_DOOR(number)                                                                                  \
    CALLS_WRAPPED(DEFINE_ENTRANCE, number)                                                                   \
    static void set_entrance_##number(void)                                                                  \
    {                                                                                                        \
        CALLS_WRAPPED(SET_ENTRANCE, number)                                                                  \
    }

#define EACH_DOOR(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define NAME_SETTER(number) set_entrance_##number,

EACH_DOOR(DEFINE_DOOR)
static void (*const set_entrance[DOOR_COUNT])(void) = {EACH_DOOR(NAME_SETTER)};

struct door *door_at(unsigned index)
{
    return index < atomic_load(&opened) ? &doors[index] : NULL;
}

struct door *door_open(const cl_icd_dispatch *next, enum door_role role)
{
    lock_take(&lock);
    unsigned index = 0;
    while (index < opened && memcmp(&doors[index].next, next, sizeof *next) != 0)
        index++;
    if (index == opened && index < DOOR_COUNT) {
        doors[index].next = *next;
        doors[index].role = role;
        set_entrance[index]();
        opened++;
    }
    lock_drop(&lock);
    return door_at(index);
}

void door_decide(struct door *door)
{
    KEEP_ERRNO;
    lifetime_start();
    /* The question also makes the loader start, and load its layers. */
    bool forwards = settings.disable || (door->next.clGetExtensionFunctionAddress &&
                                         door->next.clGetExtensionFunctionAddress(DOOR_PROBE));
    door->role = forwards ? DOOR_FORWARDS : DOOR_HANDLES;
    if (!settings.disable)
        log_note("door %d: %s", (int)(door - doors),
                 forwards ? "forwards to one further in" : "handles its calls");
}

#define MATCH_NAME(wanted, result, name, version, parameters, arguments)                                     \
    if (strcmp(wanted, #name) == 0)                                                                          \
        return offsetof(cl_icd_dispatch, name) / sizeof(void *);

int door_slot_of(const char *wanted)
{
    CALLS_WRAPPED(MATCH_NAME, wanted)
    return -1;
}
