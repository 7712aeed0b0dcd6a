/* Facts about the process that we live in. */
#pragma once

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Initial-exec, so that reading one never calls into the dynamic linker. Keep them few and small: a library
 * opened late, as a layer is, draws on a small reserve. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

#define EXPORTED __attribute__((visibility("default")))

/* For code that runs before a sanitizer's runtime is ready, or on a stack that it does not know. */
#ifdef __clang__
#define UNSANITIZED __attribute__((disable_sanitizer_instrumentation, no_sanitize("address", "undefined")))
#else
#define UNSANITIZED __attribute__((no_sanitize("address", "thread", "undefined")))
#endif

static inline void process_restore_errno(const int *saved)
{
    errno = *saved;
}

/* errno has its present value again when the enclosing block is left. */
#define KEEP_ERRNO __attribute__((cleanup(process_restore_errno), unused)) const int kept_errno = errno

static inline int process_stop_cancellation(void)
{
    int before;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
    return before;
}

static inline void process_restore_cancellation(const int *before)
{
    pthread_setcancelstate(*before, NULL);
}

/* pthread_cancel waits until the enclosing block is left, so that the thread cannot end with a lock, a claim
 * or a program's turn. */
#define NO_CANCELLATION                                                                                      \
    __attribute__((cleanup(process_restore_cancellation), unused)) const int kept_cancellation =             \
        process_stop_cancellation()

/* Never 0, and higher in a forked child than in its parent. */
extern unsigned process_generation __attribute__((visibility("hidden")));

/* For code that takes a lock before process_start. */
void process_count_forks(void);
/* Call once, at the first OpenCL call or at the start of main. */
void process_start(void);
/* The wall-clock time of process_start. */
uint64_t process_start_time(void);

/* The absolute path of the library or program that holds this code; "" if unknown. The first call must come
 * before any change of directory, because the name that we were loaded by may be relative. */
const char *process_own_path(void);
/* Finds another of clshim's files, in the build folder or in the installed `folder` ("bin" or "lib"). */
bool process_find_sibling(const char *folder, const char *name, char path[PATH_MAX]);

/* clone(2), in a way that sanitizers do not mistake for a fork. Under qemu-user, which can only fork, the
 * child gets a copy of the memory and raises SIGCHLD whatever the flags say. */
int process_clone(int (*function)(void *), void *stack_top, int flags, void *argument);

enum process_whose {
    PROCESS_ITSELF,
    PROCESS_CHILDREN, /* those that it has waited for */
};

/* The minor page faults so far; -1 if unknown. */
int64_t process_page_faults(enum process_whose whose);

/* A number that no other process or host is likely to draw, for names. */
uint64_t process_random(void);
