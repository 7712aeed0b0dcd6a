/* An application that makes random calls, valid and invalid, and prints everything that it can observe.
 * Its choices depend only on the seed and on what it has printed, so two runs differ first where the
 * OpenCL implementations do. It never uses a handle that may have been freed. */
#pragma once

#include "tests/common/programs/app.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define ONE_OF(array) (array)[below(COUNT(array))]

enum {
    MAX_DEVICES = 8,
    MAX_ARGUMENTS = 70
};

enum kind {
    CONTEXT,
    QUEUE,
    BUFFER,
    PROGRAM,
    KERNEL,
    EVENT,
    KINDS
};

/* What the application knows of an object. It outlives the object. */
struct thing {
    enum kind kind;
    void *handle;
    unsigned number;
    struct thing *context; /* a context's is itself */
    struct thing *parent;  /* a kernel's program, an event's queue */
    bool dead;             /* its destructor callback has run */
    bool mourned;          /* and that has been printed */
    struct thing *buffers[MAX_ARGUMENTS];
    struct thing *older;
};

struct world {
    cl_platform_id platform;
    int version; /* 11, 12 or 30 */
    cl_uint device_count;
    cl_device_id devices[MAX_DEVICES];
    const char *races; /* $TEST_RACES: NULL, or names from the table in races.c */
};
extern struct world world;

unsigned below(size_t limit);
bool one_in(unsigned odds);
/* A line of the transcript. */
__attribute__((format(printf, 1, 2))) void say(const char *pattern, ...);
unsigned checksum(const void *data, size_t size);
const char *name_of(const struct thing *thing);

/* Records a new object and keeps its reference. NULL for a NULL handle. */
struct thing *adopt(enum kind kind, void *handle, struct thing *parent);
/* Keeps one more reference, which may push out and release another. */
void keep(struct thing *thing);
/* An object to which a reference is kept, nearly always in the same context as `near`, or NULL. */
struct thing *pick(enum kind kind, const struct thing *near);
/* Its handle; now and then NULL or one of another kind. */
void *handle_of(const struct thing *thing);
void release(struct thing *thing);
void release_all(enum kind kind);

struct device_list {
    cl_uint count;
    const cl_device_id *list;
    cl_device_id storage[MAX_DEVICES];
};
/* Mostly none, which means all; else some of the world's. */
void choose_devices(struct device_list *devices);
int device_number(cl_device_id device);

/* A step does nothing if the objects that it needs are not there. */
void step_program(void);
void step_build(void);
void step_compile_and_link(void);
void step_link(void);
void step_constant(void);
void step_binary(void);
void step_header(void);
void step_kernel(void);
void step_all_kernels(void);
void step_clone(void);
void step_argument(void);
void step_exec_info(void);
void step_launch(void);
void step_churn(void);
void step_query(void);
void step_race(void);
/* From one of the sources, not built. May be NULL. */
struct thing *new_source_program(void);
/* Shows which code a program has. */
void launch_plain(struct thing *program);
/* Asks some of the questions that can be asked of an object. */
void interrogate(const struct thing *thing, unsigned questions);
void reset_headers(void);
