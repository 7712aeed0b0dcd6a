/* What the provider needs of LTTng-UST beyond tracepoints, under the names of 2.13. */
#pragma once

#include <lttng/ust-version.h>
#include <signal.h>

#define LTTNG_UST_IS_2_12 (LTTNG_UST_MAJOR_VERSION == 2 && LTTNG_UST_MINOR_VERSION < 13)

#if LTTNG_UST_IS_2_12
#include <lttng/ust.h>
#include <urcu/urcu-bp.h>
#define lttng_ust_before_fork ust_before_fork
#define lttng_ust_after_fork_parent ust_after_fork_parent
#define lttng_ust_urcu_before_fork urcu_bp_before_fork
#define lttng_ust_urcu_after_fork_child urcu_bp_after_fork_child
#define STATE_OF(name) &__tracepoint_clshim___##name.state
#else
#include <lttng/urcu/urcu-ust.h>
#include <lttng/ust-fork.h>
#define STATE_OF(name) &lttng_ust_tracepoint_clshim___##name.state
#endif

/* Exported for LTTng's own preload helper, but declared in no installed header. */
int lttng_ust_safe_close_fd(int fd, int (*close_fd)(int));
