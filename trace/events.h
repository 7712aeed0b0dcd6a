/* What passes between the shim and the provider library. docs/tracing.md describes each field. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The sampled mode times a kernel's first few launches, and then one in each run of 256: on NVIDIA, one timed
 * launch among untimed ones costs as much as four of them. Reports extrapolate on this. */
#define TRACE_SAMPLE_FIRST 8
#define TRACE_SAMPLE_RUN_BITS 8

/* Threads draw their commands' numbers in blocks, so that they do not share a cache line. */
#define TRACE_SEQ_BLOCK 4096

/* Counts spans of about a second. What a late session needs to know is said again in each. */
static inline uint32_t trace_second(uint64_t now)
{
    return (uint32_t)(now >> 30);
}

enum trace_event {
    TRACE_EVENT_LAUNCH,
    TRACE_EVENT_DEVICE,
    TRACE_EVENT_TRANSFER,
    TRACE_EVENT_WAIT,
    TRACE_EVENT_BUILD,
    TRACE_EVENT_KERNEL_CREATE,
    TRACE_EVENT_MEMORY,
    TRACE_EVENT_ERROR,
    TRACE_EVENT_RANGE,
    TRACE_EVENT_STACK,
    TRACE_EVENT_KERNEL,
    TRACE_EVENT_DEPENDS,
    TRACE_EVENT_MARKER,
    TRACE_EVENT_USER_EVENT,
    TRACE_EVENT_BLOCKING,
    TRACE_EVENT_THREAD,
    TRACE_EVENT_COUNT,
};

/* The arguments set since a kernel's last launch. */
struct trace_arguments {
    uint32_t set;
    uint32_t unchanged;
    uint64_t bytes;
    uint64_t ns;
};

/* Where the application is in the call that this thread is serving: the return address, and the depth of the
 * stack. Both are 0 on a thread that serves none. */
struct trace_caller {
    uintptr_t address;
    uintptr_t depth;
};

struct trace_launch {
    uint64_t seq;
    const char *kernel;
    const void *queue;
    const void *device;
    uint32_t work_dim;
    uint64_t global[3];
    uint64_t local[3];
    uint64_t host_ns;
    uint64_t shim_ns;
    struct trace_arguments args;
    uint8_t first;
    int32_t status;
    uint64_t program;
    const void *event_handle;
    /* These are not recorded. They spare the provider three calls. */
    size_t kernel_size; /* with its NUL */
    uint64_t returned;
    struct trace_caller caller;
};

struct trace_device {
    uint64_t seq;
    uint64_t queued;
    uint64_t submit;
    uint64_t start;
    uint64_t end;
    uint32_t untimed;
};

struct trace_transfer {
    uint64_t seq;
    const char *kind;
    const void *queue;
    const void *device;
    uint64_t bytes;
    uint8_t blocking;
    uint64_t host_ns;
    int32_t status;
    const void *host;
    const void *event_handle;
};

struct trace_wait {
    const char *kind;
    const void *queue;
    uint64_t host_ns;
};

struct trace_build {
    const char *step;
    const char *outcome;
    const char *reason;
    const char *key;
    uint64_t request;
    uint64_t host_ns;
    uint64_t saved_ns;
    uint64_t program;
    uint64_t source;
    const char *options;
};

struct trace_kernel_create {
    const char *kernel;
    uint8_t recycled;
    uint64_t host_ns;
    uint64_t program;
};

struct trace_memory {
    const char *kind;
    const void *handle;
    uint64_t bytes;
    uint8_t released;
    uint64_t live_bytes;
    uint64_t number;
    uint64_t host_ns;
    uint8_t recycled;
    uint8_t copied;
};

struct trace_error {
    const char *call;
    int32_t status;
};

enum trace_range_action {
    TRACE_RANGE_PUSH,
    TRACE_RANGE_POP,
    TRACE_RANGE_START,
    TRACE_RANGE_END,
};

struct trace_range {
    uint32_t action;
    const char *domain;
    const char *name;
    uint64_t id;
    int32_t thread;
    uint64_t ago_ns;
};

struct trace_stack {
    uint32_t weight;
    const char *frames;
    const char *script;
    uint64_t shim_ns;
};

struct trace_kernel {
    uint64_t program;
    const char *kernel;
    const void *device;
    uint64_t max_group;
    uint64_t group_multiple;
    uint64_t required_group;
    uint64_t local_bytes;
    uint64_t private_bytes;
    uint64_t compute_units;
    uint64_t device_type;
};

struct trace_depends {
    uint64_t seq;
    const void *event_handle;
};

struct trace_marker {
    uint64_t seq;
    const char *kind;
    const void *queue;
    const void *event_handle;
};

struct trace_user_event {
    const void *event_handle;
    int32_t status;
};

struct trace_blocking {
    const char *kind;
    const void *queue;
    uint64_t seq;
};

struct trace_thread {
    const char *name;
};

/* What the provider exports. The number in the name changes when a released structure does, so that
 * libraries of two releases do not take each other for their own. */
#define TRACE_PROVIDER_SYMBOL "clshim_trace_provider_3"

struct trace_provider {
    /* Non-zero while a session wants the event. LTTng's own thread writes these. */
    const int *enabled[TRACE_EVENT_COUNT];
    /* Call it before any emitter. */
    void (*start)(int32_t pid, struct trace_caller (*caller)(void));
    /* Returns the time that went into a stack, which that event tells of itself. */
    uint64_t (*launch)(const struct trace_launch *event);
    void (*device)(const struct trace_device *event);
    void (*transfer)(const struct trace_transfer *event);
    void (*wait)(const struct trace_wait *event);
    void (*build)(const struct trace_build *event);
    void (*kernel_create)(const struct trace_kernel_create *event);
    void (*memory)(const struct trace_memory *event);
    void (*error)(const struct trace_error *event);
    void (*range)(const struct trace_range *event);
    void (*kernel)(const struct trace_kernel *event);
    void (*depends)(const struct trace_depends *event);
    void (*marker)(const struct trace_marker *event);
    void (*user_event)(const struct trace_user_event *event);
    void (*blocking)(const struct trace_blocking *event);
    /* Calls `close_fd` unless LTTng owns the descriptor, which gives EBADF. */
    int (*close_unless_owned)(int fd, int (*close_fd)(int));
};
