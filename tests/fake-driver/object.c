/* What all objects share: lifetimes, counts and the answers to queries. */
#include "fake.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct farewell {
    void (*notify)(void *handle, void *user_data);
    void *user_data;
    struct farewell *next;
};

static atomic_long counts[COUNT_KINDS];

void count_add(enum count count, long amount)
{
    atomic_fetch_add_explicit(&counts[count], amount, memory_order_relaxed);
}

__attribute__((destructor)) static void report(void)
{
    FILE *file = knobs.report ? fopen(knobs.report, "ae") : NULL;
    if (!file)
        return;
    fprintf(file,
            "{\"process\": \"%s\", \"compiles\": %ld, \"links\": %ld, \"binary_loads\": %ld, "
            "\"machine_code_loads\": %ld, \"kernels_created\": %ld, \"live_objects\": %ld}\n",
            program_invocation_short_name, counts[COUNT_COMPILES], counts[COUNT_LINKS],
            counts[COUNT_BINARY_LOADS], counts[COUNT_MACHINE_CODE_LOADS], counts[COUNT_KERNELS_CREATED],
            counts[COUNT_LIVE_OBJECTS]);
    fclose(file);
}

void *allocate(size_t size)
{
    void *memory = calloc(1, size ? size : 1);
    if (!memory)
        abort();
    return memory;
}

char *format(const char *pattern, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, pattern);
    if (vasprintf(&text, pattern, arguments) < 0)
        abort();
    va_end(arguments);
    return text;
}

void sleep_us(long microseconds)
{
    struct timespec left = {microseconds / 1000000, microseconds % 1000000 * 1000};
    int state;
    if (!microseconds)
        return;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    while (nanosleep(&left, &left))
        continue;
    pthread_setcancelstate(state, NULL);
}

void *object_new(enum kind kind, size_t size, void (*destroy)(void *object))
{
    struct object *object = allocate(size);
    *object = (struct object){.dispatch = &fake_dispatch, .kind = kind, .references = 1, .destroy = destroy};
    count_add(COUNT_LIVE_OBJECTS, 1);
    return object;
}

static void unreference(struct object *object)
{
    if (--object->references)
        return;
    for (struct farewell *farewell = object->farewells, *next; farewell; farewell = next) {
        next = farewell->next;
        farewell->notify(object, farewell->user_data);
        free(farewell);
    }
    if (object->destroy)
        object->destroy(object);
    *(volatile enum kind *)&object->kind = KIND_DEAD;
    free(object);
    count_add(COUNT_LIVE_OBJECTS, -1);
}

cl_int object_retain(void *handle, enum kind kind, cl_int error)
{
    if (!object_is(handle, kind))
        return error;
    ((struct object *)handle)->references++;
    return CL_SUCCESS;
}

cl_int object_release(void *handle, enum kind kind, cl_int error)
{
    if (!object_is(handle, kind))
        return error;
    unreference(handle);
    return CL_SUCCESS;
}

void *object_hold(void *handle)
{
    struct object *object = handle;
    object->references++;
    object->held++;
    return object;
}

void object_drop(void *handle)
{
    struct object *object = handle;
    object->held--;
    unreference(object);
}

cl_uint object_references(void *handle)
{
    struct object *object = handle;
    return object->references - (knobs.hide_references ? object->held : 0);
}

void object_on_death(void *handle, void (*notify)(void *handle, void *user_data), void *user_data)
{
    struct object *object = handle;
    struct farewell *farewell = allocate(sizeof *farewell);
    *farewell = (struct farewell){notify, user_data, NULL};
    farewell->next = atomic_exchange(&object->farewells, farewell);
}

cl_int answer(struct query query, const void *data, size_t size)
{
    if (query.value && query.size < size)
        return CL_INVALID_VALUE;
    if (query.value && size)
        memcpy(query.value, data, size);
    if (query.size_out)
        *query.size_out = size;
    return CL_SUCCESS;
}

cl_int answer_text(struct query query, const char *text)
{
    return text ? answer(query, text, strlen(text) + 1) : answer(query, "", 1);
}
