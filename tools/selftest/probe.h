/* The OpenCL application that a scenario runs in. It writes each call to a transcript (see transcript.h)
 * before it makes it, and the answer afterwards, so that a crash or a hang has a place. */
#pragma once

#include "base/bytes.h"
#include "driver/opencl.h"

struct probe {
    cl_icd_dispatch cl;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    bool has_1_2; /* the device has OpenCL 1.2 or later */
};
extern struct probe probe;

/* Writes the steps "platform", "name" and "driver" for each device. */
void probe_list_devices(const char *transcript);
/* Runs a scenario on the device at this place of that list, with `folder` as its working directory. */
void probe_run(const char *transcript, unsigned device, const char *folder, void (*scenario)(void));

/* Sets the words that the following steps begin with, such as "after the edit". */
void probe_stage(const char *stage);
void probe_step(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* An answer must be the same in every run: no handle, time or temporary name. */
void probe_answer(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Answers, and ends the process. */
_Noreturn void probe_give_up(const char *why);
/* Answers with a status, and returns it. */
cl_int probe_status(cl_int status);
/* The same, but gives up on an error. */
void probe_need(cl_int status);

/* A call that may fail, as long as it does so in every run. */
#define TRY(function, ...) (probe_step(#function), probe_status(probe.cl.function(__VA_ARGS__)))
/* A call that the scenario cannot do without. */
#define NEED(function, ...) (probe_step(#function), probe_need(probe.cl.function(__VA_ARGS__)))
/* The same for a call that makes an object, which is returned. Leave out its last argument, the status. */
#define MAKE(function, ...)                                                                                  \
    ({                                                                                                       \
        cl_int made_status = CL_SUCCESS;                                                                     \
        probe_step(#function);                                                                               \
        void *made = probe.cl.function(__VA_ARGS__, &made_status);                                           \
        probe_need(made_status);                                                                             \
        made;                                                                                                \
    })
