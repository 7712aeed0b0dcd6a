/* The way in for linked programs. Each symbol has the loader's version, but not as its default, so that dlsym
 * and weak references do not find OpenCL in a process that has none. */
#include "base/process.h"
#include "doors/extensions.h"
#include "doors/loaders.h"

#define WITHOUT_LOADER(result) _Generic((result)0, cl_int : CL_INVALID_OPERATION, default : NULL)

/* Handed over here and not as an argument, so that an export needs no stack frame. */
static THREAD_LOCAL const void *caller;

#define DEFINE_EXPORT(extra, result, name, version, parameters, arguments)                                   \
    __attribute__((noinline)) static result by_caller_##name parameters                                      \
    {                                                                                                        \
        struct door *door = loaders_door_of_caller(caller);                                                  \
        return door && door->entrance.name ? door->entrance.name arguments : WITHOUT_LOADER(result);         \
    }                                                                                                        \
    EXPORTED result export_##name parameters;                                                                \
    result export_##name parameters                                                                          \
    {                                                                                                        \
        struct door *door = atomic_load_explicit(&loaders_common_door, memory_order_acquire);                \
        if (!door || !door->next.name) {                                                                     \
            caller = __builtin_return_address(0);                                                            \
            return by_caller_##name arguments;                                                               \
        }                                                                                                    \
        return door_role(door) == DOOR_FORWARDS ? door->next.name arguments : door->entrance.name arguments; \
    }                                                                                                        \
    __asm__(".symver export_" #name ", " #name "@OPENCL_" version);

CALLS_WRAPPED(DEFINE_EXPORT, )

typedef cl_int suggest(cl_command_queue queue, cl_kernel kernel, cl_uint work_dim, const size_t *offset,
                       const size_t *global, size_t *local);
EXPORTED suggest export_suggest;

cl_int export_suggest(cl_command_queue queue, cl_kernel kernel, cl_uint work_dim, const size_t *offset,
                      const size_t *global, size_t *local)
{
    struct door *door = loaders_door_of_caller(__builtin_return_address(0));
    /* A door further in may wrap it too, which does no harm. */
    if (door && !door->slots[DOOR_SUGGEST_SLOT])
        door->slots[DOOR_SUGGEST_SLOT] =
            extensions_wrap(&door->next, DOOR_SUGGEST, loaders_find(door, DOOR_SUGGEST));
    suggest *function = door ? door->slots[DOOR_SUGGEST_SLOT] : NULL;
    return function ? function(queue, kernel, work_dim, offset, global, local) : CL_INVALID_OPERATION;
}
__asm__(".symver export_suggest, " DOOR_SUGGEST "@OPENCL_3.1");
