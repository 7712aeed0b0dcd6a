/* What the oldest supported systems lack: glibc 2.28, with the headers of Linux 4.18. The Makefile puts this
 * before every file. A system call that the running kernel does not have fails with ENOSYS. */
#pragma once

#include <features.h>
#include <sys/syscall.h>

/* Calls as new as these have one number on all architectures. */
#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif

#if !__GLIBC_PREREQ(2, 30) && !defined(__ASSEMBLER__)
#include <unistd.h>

static inline pid_t gettid(void)
{
    return (pid_t)syscall(SYS_gettid);
}

static inline ssize_t getdents64(int fd, void *listing, size_t size)
{
    return syscall(SYS_getdents64, fd, listing, size);
}
#endif
