#include "recipe/targets.h"

#include <errno.h>
#include <string.h>

static bool is_among(cl_device_id device, cl_uint count, const cl_device_id *devices)
{
    for (cl_uint i = 0; i < count; i++) {
        if (devices[i] == device)
            return true;
    }
    return false;
}

static cl_uint list_devices(const cl_icd_dispatch *next, cl_context context, cl_program program,
                            cl_device_id devices[TARGETS_MAX])
{
    size_t size = 0, room = TARGETS_MAX * sizeof *devices;
    cl_int status = program ? next->clGetProgramInfo(program, CL_PROGRAM_DEVICES, room, devices, &size)
                            : next->clGetContextInfo(context, CL_CONTEXT_DEVICES, room, devices, &size);
    return status == CL_SUCCESS && size <= room ? (cl_uint)(size / sizeof *devices) : 0;
}

static enum reason add_device(struct targets *targets, cl_device_id handle)
{
    const struct device *device = device_describe(targets->next, handle);
    if (!device)
        return errno == ENOMEM ? REASON_NO_MEMORY : REASON_DEVICE_UNREADABLE;
    cl_uint kind = 0;
    while (kind < targets->kind_count &&
           !digest_equal(targets_describe(targets, kind)->properties, device->properties))
        kind++;
    targets->kind_count += kind == targets->kind_count;
    targets->kinds[targets->count] = (uint8_t)kind;
    targets->devices[targets->count++] = handle;
    targets->quirks = device->quirks;
    targets->backend = backend_of(device->quirks);
    targets->has_sub_device |= device_root(targets->next, handle) != handle;
    return REASON_NONE;
}

/* PoCL lists a program's devices by their roots, and takes the sub-devices of its context for them. */
static cl_device_id listed_as(const struct targets *targets, cl_device_id device, cl_uint count,
                              const cl_device_id *listed)
{
    cl_device_id of_context[TARGETS_MAX];
    if (is_among(device, count, listed))
        return device;
    if (!is_among(device, list_devices(targets->next, targets->context, NULL, of_context), of_context))
        return NULL;
    cl_device_id root = device_root(targets->next, device);
    return is_among(root, count, listed) ? root : NULL;
}

enum reason targets_choose(struct targets *targets, const cl_icd_dispatch *next, cl_context context,
                           cl_program program, cl_uint count, const cl_device_id *chosen)
{
    cl_device_id all[TARGETS_MAX], wanted[TARGETS_MAX];
    *targets = (struct targets){.next = next, .context = context};
    if (!count != !chosen || !context)
        return REASON_INVALID_CALL;
    cl_uint all_count = list_devices(next, context, program, all);
    if (!all_count || count > TARGETS_MAX)
        return REASON_DEVICE_LIST;
    for (cl_uint i = 0; i < count; i++) {
        wanted[i] = listed_as(targets, chosen[i], all_count, all);
        if (!wanted[i] || is_among(chosen[i], i, chosen))
            return REASON_DEVICE_LIST;
    }
    enum reason reason = REASON_NONE;
    for (cl_uint i = 0; i < all_count && !reason; i++) {
        if (!count || is_among(all[i], count, wanted))
            reason = add_device(targets, all[i]);
        else
            targets->other = all[i];
    }
    return reason;
}

cl_uint targets_first_of(const struct targets *targets, cl_uint kind)
{
    cl_uint index = 0;
    while (targets->kinds[index] != kind)
        index++;
    return index;
}

const struct device *targets_describe(const struct targets *targets, cl_uint kind)
{
    return device_describe(targets->next, targets->devices[targets_first_of(targets, kind)]);
}

int targets_kind_of(const struct targets *targets, cl_device_id device)
{
    for (cl_uint i = 0; i < targets->count; i++) {
        if (targets->devices[i] == device)
            return targets->kinds[i];
    }
    return -1;
}

int targets_kind_like(const struct targets *targets, cl_device_id device)
{
    int kind = targets_kind_of(targets, device);
    for (cl_uint i = 0; i < targets->count && kind < 0; i++) {
        if (device_root(targets->next, targets->devices[i]) == device_root(targets->next, device))
            kind = targets->kinds[i];
    }
    return kind;
}

bool targets_leave_out(const struct targets *targets, cl_program program, cl_device_id device)
{
    cl_device_id all[TARGETS_MAX];
    return targets->other && targets_kind_of(targets, device) < 0 &&
           (targets->has_sub_device ||
            is_among(device, list_devices(targets->next, NULL, program, all), all));
}

bool targets_fill_context(const struct targets *targets)
{
    cl_device_id all[TARGETS_MAX];
    return !targets->other && targets->count == list_devices(targets->next, targets->context, NULL, all);
}

bool targets_equal(const struct targets *a, const struct targets *b)
{
    return a->context == b->context && a->count == b->count &&
           memcmp(a->devices, b->devices, a->count * sizeof *a->devices) == 0;
}
