#include "doors/extension_commands.h"

#include "base/handle_map.h"
#include "base/process.h"
#include "memory/order.h"
#include "memory/recycling.h"
#include "queue/command.h"

/* From the size to the event: the wait list's length and the list lie between. */
#define SIZE_TO_EVENT 3

/* The queue that each command buffer runs on unless it is given another. An address used again overwrites. */
static struct handle_map default_queues;

uintptr_t extension_create_queue(const struct binding *binding, uintptr_t words[BINDING_WORDS])
{
    cl_command_queue queue = queue_create_with_properties(
        binding->next, (queue_creator)binding->real, (cl_context)words[0], (cl_device_id)words[1],
        (const cl_queue_properties *)words[2], (cl_int *)words[3]);
    return (uintptr_t)order_add_queue_from_list((cl_context)words[0], queue,
                                                (const cl_queue_properties *)words[2]);
}

/* Both command buffer functions start with a count and a list of queues. */
static cl_command_queue first_queue(const uintptr_t words[BINDING_WORDS])
{
    return (cl_uint)words[0] && words[1] ? *(cl_command_queue *)words[1] : NULL;
}

uintptr_t extension_create_command_buffer(const struct binding *binding, uintptr_t words[BINDING_WORDS])
{
    order_stop(binding->extension->name);
    uintptr_t buffer = binding_forward(binding, words);
    KEEP_ERRNO;
    if (buffer && trace_loaded())
        handle_map_add(&default_queues, (void *)buffer, first_queue(words));
    return buffer;
}

uintptr_t extension_run_command_buffer(const struct binding *binding, uintptr_t words[BINDING_WORDS])
{
    enum {
        BUFFER = 2,
        WAIT_COUNT,
        WAITS,
        EVENT
    };
    cl_command_queue queue = first_queue(words);
    if (!queue)
        queue = handle_map_find(&default_queues, (void *)words[BUFFER]);
    struct command command;
    words[EVENT] =
        (uintptr_t)command_start_launch(&command, binding->next, queue, NULL, (cl_uint)words[WAIT_COUNT],
                                        (const cl_event *)words[WAITS], (cl_event *)words[EVENT]);
    cl_int status = (cl_int)binding_forward(binding, words);
    return (uintptr_t)command_end_launch(&command, "(command buffer)", (struct launch_shape){0}, status);
}

static uintptr_t transfer(const struct binding *binding, uintptr_t words[BINDING_WORDS], const char *kind,
                          int size_to_event, bool blocking)
{
    uintptr_t *size = &words[binding->extension->position], *event = size + size_to_event;
    struct command command;
    *event = (uintptr_t)command_start_transfer(&command, binding->next, (cl_command_queue)words[0], blocking,
                                               (cl_uint)event[-2], (const cl_event *)event[-1],
                                               (cl_event *)*event);
    cl_int status = (cl_int)binding_forward(binding, words);
    return (uintptr_t)command_end_transfer(&command, kind, (struct extent){.bytes = *size}, blocking, status);
}

uintptr_t extension_copy(const struct binding *binding, uintptr_t words[BINDING_WORDS])
{
    return transfer(binding, words, "usm_copy", SIZE_TO_EVENT, (cl_bool)words[1]);
}

uintptr_t extension_fill(const struct binding *binding, uintptr_t words[BINDING_WORDS])
{
    return transfer(binding, words, "usm_fill", SIZE_TO_EVENT, false);
}

/* Its flags come after the size. */
uintptr_t extension_migrate(const struct binding *binding, uintptr_t words[BINDING_WORDS])
{
    return transfer(binding, words, "usm_migrate", SIZE_TO_EVENT + 1, false);
}

uintptr_t extension_allocate(const struct binding *binding, uintptr_t words[BINDING_WORDS])
{
    recycling_make_way();
    uint64_t started = allocation_clock();
    return (uintptr_t)allocation_add((void *)binding_forward(binding, words), "usm",
                                     words[binding->extension->position], started);
}

uintptr_t extension_free(const struct binding *binding, uintptr_t words[BINDING_WORDS])
{
    struct allocation_end end = allocation_release((void *)words[binding->extension->position]);
    uintptr_t status = binding_forward(binding, words);
    allocation_record_end(&end);
    return status;
}
