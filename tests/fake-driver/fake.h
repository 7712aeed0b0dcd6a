/* A strict, deterministic OpenCL driver for faults and quirks that real drivers do not show on demand.
 *
 * It runs nothing. A launch writes a 64-bit digest of the code, the arguments and the range to the start of
 * its first global argument, so any stale or leaked input changes the result. It aborts on what would
 * corrupt a real driver: a damaged binary, or a launch with a buffer that is gone. None of its calls is a
 * cancellation point. */
#pragma once

#include "code.h"
#include "driver/opencl.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    MAX_DEVICES = 8,
    MAX_CONSTANTS = 8,
    MAX_IN_FLIGHT = 64,
    MAX_GROUP_SIZE = 256,
    LOCAL_MEMORY = 32768,
};

/* Each is read once, from the variable FAKE_ plus its name in capitals. */
struct knobs {
    const char *platform_name;
    const char *devices;      /* one letter for each device: "aab" is two of a kind and one of another */
    const char *binaries;     /* refuse, refuse-build, empty, other-kernel, extra-kernel or extra-argument */
    const char *machine_code; /* the same faults, in what cuda/cuda.c made */
    const char *steer;        /* a compiler setting that changes results */
    const char *report;       /* a file that gets a line of JSON with the counts when the process exits */
    const char *call_log;     /* a file that gets a line for each call: process, function and query */
    const char *own_cache;    /* a folder of compiled code, found by source and options but not by headers */
    const char *driver_version;
    long version; /* 110, 120 or 300; newer entry points are NULL */
    long kernel_create_us;
    long compile_us;
    long binary_us;       /* how long a query for a binary waits before it looks at the program */
    long start_up;        /* a context needs a compile, which is kept in CUDA_CACHE_PATH */
    long hook;            /* it offers clSetHookFAKE, which is spy_set_hook */
    long sole_owner;      /* like AMD's, it refuses to compile a program that has a second reference */
    long ignore_kernels;  /* it builds a program that has kernels, which keep their old code */
    long stop_in_compile; /* the process stops itself in its first compile */
    long async;           /* a build with a callback runs on another thread */
    long pin_buffers;     /* kernels retain their buffer arguments */
    long in_flight;       /* a launch retains its kernel until the queue is waited for */
    long lenient;         /* as real drivers do: wrong options fail the build */
    long hide_references; /* reference counts leave out those that other objects hold */
};
extern struct knobs knobs;

enum count {
    COUNT_COMPILES,
    COUNT_LINKS,
    COUNT_BINARY_LOADS,
    COUNT_MACHINE_CODE_LOADS,
    COUNT_KERNELS_CREATED,
    COUNT_LIVE_OBJECTS,
    COUNT_KINDS
};
void count_add(enum count count, long amount);

enum kind {
    KIND_DEAD,
    KIND_PLATFORM = 0xfa4e001,
    KIND_DEVICE,
    KIND_CONTEXT,
    KIND_QUEUE,
    KIND_BUFFER,
    KIND_EVENT,
    KIND_PROGRAM,
    KIND_KERNEL
};

/* What every handle starts with. */
struct object {
    const cl_icd_dispatch *dispatch;
    enum kind kind;
    atomic_uint references; /* the caller's and other objects' */
    atomic_uint held;       /* other objects' alone */
    void (*destroy)(void *object);
    _Atomic(struct farewell *) farewells;
};
extern cl_icd_dispatch fake_dispatch;

void *object_new(enum kind kind, size_t size, void (*destroy)(void *object));
/* The caller's references. These return `error` for a handle that is not of the kind. */
cl_int object_retain(void *handle, enum kind kind, cl_int error);
cl_int object_release(void *handle, enum kind kind, cl_int error);
/* One object's reference to another. */
void *object_hold(void *handle);
void object_drop(void *handle);
cl_uint object_references(void *handle);
void object_on_death(void *handle, void (*notify)(void *handle, void *user_data), void *user_data);

static inline bool object_is(const void *handle, enum kind kind)
{
    return handle && ((const struct object *)handle)->kind == kind;
}

/* Ends a function that returns a handle. */
static inline void *with_status(void *handle, cl_int status, cl_int *out)
{
    driver_set_status(out, status);
    return handle;
}

/* Where a query wants its answer. */
struct query {
    size_t size;
    void *value;
    size_t *size_out;
};
cl_int answer(struct query query, const void *data, size_t size);
/* NULL is answered as an empty string. */
cl_int answer_text(struct query query, const char *text);
#define ANSWER(query, type, ...) answer(query, &(type){__VA_ARGS__}, sizeof(type))

void sleep_us(long microseconds);

struct _cl_platform_id {
    struct object object;
};
extern struct _cl_platform_id fake_platform;

struct _cl_device_id {
    struct object object;
    char name[16];
    cl_device_id parent;
};

struct devices {
    cl_uint count;
    cl_device_id list[MAX_DEVICES];
};
/* The device's place in the list, or -1. */
int devices_find(const struct devices *devices, cl_device_id device);
/* Checks a caller's list against those allowed. An empty list means all of them. */
cl_int devices_choose(const struct devices *allowed, cl_uint count, const cl_device_id *list,
                      struct devices *chosen);

struct _cl_context {
    struct object object;
    struct devices devices;
};

struct _cl_mem {
    struct object object;
    cl_context context;
    size_t size;
    unsigned char data[];
};

/* A program on one device. */
struct build {
    cl_build_status status;
    cl_program_binary_type type;
    char *options;
    char *log;
    struct code *code;
    struct code *code_of_kernels; /* of those that outlived a build */
    atomic_ulong calls;           /* the program-scope variable */
};

enum origin {
    FROM_SOURCE,
    FROM_IL,
    FROM_BINARY,
    FROM_LINK
};

struct _cl_program {
    struct object object;
    cl_context context;
    struct devices devices;
    enum origin origin;
    char *input; /* source or IL, with a zero after it */
    size_t input_size;
    pthread_mutex_t lock; /* guards the rest; builds do not change while there are kernels */
    struct build builds[MAX_DEVICES];
    cl_uint constants[MAX_CONSTANTS];
    unsigned kernels;
    bool building;
};
cl_program program_new(cl_context context, const struct devices *devices, enum origin origin);
/* The executable for the device at this place of the program's list, or NULL. */
const struct code *program_executable(cl_program program, cl_uint place);
const struct code *program_any_executable(cl_program program);

/* A launch: first whether the kernel can run at all, then the range, then its effect. */
cl_int kernel_check(cl_kernel kernel, cl_context context, cl_device_id device);
cl_int kernel_run(cl_kernel kernel, cl_device_id device, cl_uint work_dim, const size_t *offset,
                  const size_t *global, const size_t *local);

/* Each file puts its entry points into the table. */
void context_install(cl_icd_dispatch *table);
void queue_install(cl_icd_dispatch *table);
void program_install(cl_icd_dispatch *table);
void build_install(cl_icd_dispatch *table);
void kernel_install(cl_icd_dispatch *table);
void spy_install(cl_icd_dispatch *table);
void *extension_find(const char *name);

/* The hook runs at the start of every call to the driver, on the caller's thread. */
typedef void spy_hook(void);
void spy_set_hook(spy_hook *function);

/* These change results and no version string. The second is in a library of its own. */
int fake_driver_revision(void);
int fake_compiler_revision(void);
