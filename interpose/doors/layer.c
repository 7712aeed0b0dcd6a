/* The way in through the loader, which sees every call however the application found the function. */
#include "base/process.h"
#include "doors/announce.h"
#include "doors/door.h"
#include "doors/extensions.h"
#include "doors/lifetime.h"
#include "doors/loaders.h"
#include "doors/objects.h"
#include "recipe/answers.h"
#include "store/counters.h"

#include <inttypes.h>
#include <string.h>

/* From cl_layer.h, whose older releases lack the last two functions. */
#define LAYER_API_VERSION 0x4240
#define LAYER_NAME 0x4241
#define LAYER_API_VERSION_100 100
/* Our own query, for the Python module: a line of "NAME COUNT" for each of this process's counters. */
#define LAYER_COUNTERS 0x636C7368

cl_int clGetLayerInfo(cl_uint name, size_t size, void *value, size_t *size_out);
cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
                   const cl_icd_dispatch **table_out);
cl_int clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
                                 const cl_icd_dispatch **table_out, const void *properties);
cl_int clDeinitLayer(void);

static cl_int give_counters(size_t size, void *value, size_t *size_out)
{
    struct buffer text = {0};
    lifetime_update_counts();
    for (enum counter counter = 0; counter < COUNTER_BYPASSES_FOR; counter++)
        buffer_printf(&text, "%s %" PRIu64 "\n", counters_name(counter), counters_of_process(counter));
    cl_int status =
        answers_give((struct answer){text.failed ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS, buffer_span(&text)},
                     size, value, size_out);
    buffer_free(&text);
    return status;
}

EXPORTED cl_int clGetLayerInfo(cl_uint name, size_t size, void *value, size_t *size_out)
{
    if (name == LAYER_COUNTERS)
        return give_counters(size, value, size_out);
    static const cl_uint version = LAYER_API_VERSION_100;
    static const char title[] = "clshim " CLSHIM_VERSION;
    struct answer answer = {name == LAYER_API_VERSION || name == LAYER_NAME ? CL_SUCCESS : CL_INVALID_VALUE,
                            name == LAYER_NAME ? span_of(title, sizeof title)
                                               : span_of(&version, sizeof version)};
    return answers_give(answer, size, value, size_out);
}

static cl_int start_layer(const void *loader, cl_uint count, const cl_icd_dispatch *target,
                          cl_uint *count_out, const cl_icd_dispatch **table_out)
{
    KEEP_ERRNO;
    if (!target || !count_out || !table_out)
        return CL_INVALID_VALUE;
    if (objects_we_stand_aside())
        return CL_INVALID_OPERATION;
    announce_mend();
    lifetime_start();
    cl_icd_dispatch next = {0};
    cl_uint known = sizeof next / sizeof(void *);
    *count_out = count < known ? count : known;
    memcpy(&next, target, *count_out * sizeof(void *));
    struct door *door = door_open(&next, DOOR_HANDLES);
    if (!door)
        return CL_INVALID_OPERATION;
    if (count > DOOR_SUGGEST_SLOT) {
        door->slots[DOOR_SUGGEST_SLOT] =
            extensions_wrap(&door->next, DOOR_SUGGEST, door_function(target, DOOR_SUGGEST_SLOT));
        *count_out = DOOR_SUGGEST_SLOT + 1;
    }
    loaders_pin(loader);
    *table_out = &door->entrance;
    return CL_SUCCESS;
}

EXPORTED cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
                            const cl_icd_dispatch **table_out)
{
    return start_layer(__builtin_return_address(0), count, target, count_out, table_out);
}

EXPORTED cl_int clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
                                          const cl_icd_dispatch **table_out, const void *properties)
{
    return start_layer(__builtin_return_address(0), count, target, count_out, table_out);
}

/* The loader is pinned, so this comes only at exit, when there is nothing to give back. */
EXPORTED cl_int clDeinitLayer(void)
{
    return CL_SUCCESS;
}
