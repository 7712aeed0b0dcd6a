/* The way in for linked programs. Each symbol has the loader's version, but not as its default, so that dlsym
 * and weak references do not find OpenCL in a process that has none. */
#include "doors/exports.h"

#include "base/bytes.h"
#include "base/process.h"
#include "doors/extensions.h"
#include "doors/loaders.h"
#include "doors/objects.h"
#include "doors/rebind.h"

#include <dlfcn.h>
#include <stdlib.h>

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

#define ADD_REBINDING(extra, failure, result, name, version, parameters, arguments)                          \
    list[count++] = (struct rebinding){#name, next->name, export_##name};

/* An interposer before us keeps its calls, and reaches us through RTLD_NEXT. */
static uint64_t rebind_to_exports(const cl_icd_dispatch *next, uint64_t since)
{
    struct rebinding *list = calloc(DOOR_SUGGEST_SLOT, sizeof *list);
    size_t count = 0;
    if (!list)
        return since;
    CALLS_WRAPPED(ADD_REBINDING, )
    for (size_t i = 0; i < count; i++) {
        void *first = rebind_global(list[i].name);
        list[i].from = first && objects_is_before_us(first) ? NULL : list[i].from;
    }
    since = rebind(list, count, since);
    free(list);
    return since;
}

static void catch_callers_of(void *loader, void *library)
{
    static void *_Atomic last_loader;
    static _Atomic uint64_t rebound;
    uint64_t since = loader == last_loader ? rebound : 0;
    if (loaders_has_layers(loader) || since == rebind_loads() || objects_we_stand_aside())
        return;
    cl_icd_dispatch *next = calloc(1, sizeof *next);
    if (next && (calls_load(next, RTLD_NEXT) || calls_load(next, library))) {
        rebound = rebind_to_exports(next, since);
        last_loader = loader;
    }
    free(next);
}

void exports_catch_callers(void *library)
{
    /* A failed lookup allocates, and another tool's malloc may call dlsym. */
    static THREAD_LOCAL bool busy;
    if (busy)
        return;
    KEEP_ERRNO;
    busy = true;
    void *loader = calls_real_dlsym()(RTLD_NEXT, "clGetPlatformIDs");
    if (!loader && library != RTLD_NEXT)
        loader = calls_real_dlsym()(library, "clGetPlatformIDs");
    if (loader)
        catch_callers_of(loader, library);
    busy = false;
}

__attribute__((constructor)) static void catch_linked_callers(void)
{
    exports_catch_callers(RTLD_NEXT);
    /* This clears the error of a failed lookup for less than dlerror, which would write out its message. */
    calls_lookup(RTLD_NEXT, "dlsym");
}
