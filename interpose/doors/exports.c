/* The way in for linked programs. Each symbol has the loader's version, but not as its default, so that dlsym
 * and weak references do not find OpenCL in a process that has none. */
#include "base/process.h"
#include "doors/extensions.h"
#include "doors/loaders.h"

/* What a call gives if no loader has its function. */
#define REFUSE_RETURNS(result) CL_INVALID_OPERATION
#define REFUSE_SETS(result) (status ? *status = CL_INVALID_OPERATION : 0, NULL)
#define REFUSE_HAS_NO(result) (result)0

/* Handed over here and not as an argument, so that an export needs no stack frame. */
static THREAD_LOCAL const void *caller;

/* Where a call goes on to; NULL if there is no loader. It is kept in `known` if that holds for every caller.
 */
static void *find_function(void *_Atomic *known, size_t offset)
{
    struct door *door = loaders_door_of_caller(caller);
    if (!door)
        return NULL;
    void *function =
        door_function(door_handles(door) ? &door->entrance : &door->next, (int)(offset / sizeof(void *)));
    if (door == loaders_common_door)
        *known = function;
    return function;
}

#define DEFINE_EXPORT(extra, failure, result, name, version, parameters, arguments)                          \
    static void *_Atomic known_##name;                                                                       \
    __attribute__((noinline)) static result by_caller_##name parameters                                      \
    {                                                                                                        \
        result(*onward) parameters = find_function(&known_##name, offsetof(cl_icd_dispatch, name));          \
        return onward ? onward arguments : REFUSE_##failure(result);                                         \
    }                                                                                                        \
    EXPORTED result export_##name parameters;                                                                \
    result export_##name parameters                                                                          \
    {                                                                                                        \
        result(*onward) parameters = atomic_load_explicit(&known_##name, memory_order_acquire);              \
        if (onward)                                                                                          \
            return onward arguments;                                                                         \
        caller = __builtin_return_address(0);                                                                \
        return by_caller_##name arguments;                                                                   \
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
    /* A door further in wraps it only if its loader's table has room for it. If both do, a trace shows a
     * failure twice. */
    if (door && !door->slots[DOOR_SUGGEST_SLOT])
        door->slots[DOOR_SUGGEST_SLOT] =
            extensions_wrap(&door->next, DOOR_SUGGEST, loaders_find(door, DOOR_SUGGEST));
    suggest *function = door ? door->slots[DOOR_SUGGEST_SLOT] : NULL;
    return function ? function(queue, kernel, work_dim, offset, global, local) : CL_INVALID_OPERATION;
}
__asm__(".symver export_suggest, " DOOR_SUGGEST "@OPENCL_3.1");
