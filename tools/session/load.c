#include "tools/session/load.h"

#include "base/clock.h"

#include <glib.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* Time that a hypervisor gave to other machines counts too. */
static uint64_t machine_time(void)
{
    enum {
        IDLE = 3,
        IOWAIT = 4,
        STEAL = 7
    };
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/proc/stat", &text, NULL, NULL) || !g_str_has_prefix(text, "cpu "))
        return 0;
    uint64_t ticks = 0;
    char *rest = text + strlen("cpu ");
    for (int column = 0; column <= STEAL; column++) {
        uint64_t value = strtoull(rest, &rest, 10);
        ticks += column == IDLE || column == IOWAIT ? 0 : value;
    }
    return ticks * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

static uint64_t nanoseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * MICROSECOND;
}

struct load load_now(int who)
{
    struct rusage usage = {0};
    getrusage(who, &usage);
    return (struct load){who, nanoseconds(usage.ru_utime), nanoseconds(usage.ru_stime), machine_time()};
}

struct cpu_time load_since(struct load start)
{
    struct load end = load_now(start.who);
    uint64_t user = end.user - start.user, used = user + end.system - start.system;
    uint64_t all = MAX(end.machine, start.machine) - start.machine;
    return (struct cpu_time){.used_ns = used, .user_ns = user, .others_ns = MAX(all, used) - used};
}
