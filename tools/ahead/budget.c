#include "tools/ahead/budget.h"

#include "base/bytes.h"
#include "base/clock.h"

#include <dlfcn.h>
#include <glib.h>
#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define CGROUPS "/sys/fs/cgroup"
#define MAX_PROCESSORS 8192
/* About what a process with a compiler takes, and also what NVIDIA's driver takes of the GPU for each. */
#define HELPER_BYTES (UINT64_C(512) << 20)

/* The number after `label`, which begins a line, or with "" the first. NaN if there is none, as for "max". */
static double read_number(const char *folder, const char *name, const char *label, double *next)
{
    g_autofree char *path = g_build_filename(folder, name, NULL), *text = NULL;
    char *at = g_file_get_contents(path, &text, NULL, NULL) ? text : NULL, *end;
    while (at && !g_str_has_prefix(at, label))
        at = (at = strchr(at, '\n')) ? at + 1 : NULL;
    if (!at)
        return NAN;
    at += strlen(label);
    double number = g_ascii_strtod(at, &end);
    if (next)
        *next = g_ascii_strtod(end, NULL);
    return end > at && number >= 0 ? number : NAN;
}

/* The folders of our cgroups and of those above them. A container may see only some. */
static const GPtrArray *cgroups(void)
{
    static GPtrArray *folders;
    if (folders)
        return folders;
    folders = g_ptr_array_new();
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/self/cgroup", &text, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", 0);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = g_strsplit(*line, ":", 3);
        if (g_strv_length(parts) < 3 || (*parts[1] && !strstr(parts[1], "cpu") &&
                                         !strstr(parts[1], "memory") && !strstr(parts[1], "pids")))
            continue;
        for (char *cut = parts[2] + strlen(parts[2]); cut; cut = strrchr(parts[2], '/')) {
            *cut = '\0';
            g_ptr_array_add(folders, g_strconcat(CGROUPS "/", parts[1], parts[2], NULL));
        }
    }
    return folders;
}

static void read_quota(struct budget_reading *reading)
{
    reading->quota = INFINITY;
    for (guint i = 0; i < cgroups()->len; i++) {
        const char *folder = cgroups()->pdata[i];
        double period = 0, quota = read_number(folder, "cpu.max", "", &period);
        if (isnan(quota)) {
            quota = read_number(folder, "cpu.cfs_quota_us", "", NULL);
            period = read_number(folder, "cpu.cfs_period_us", "", NULL);
        }
        if (!(quota / period <= reading->quota))
            continue;
        reading->quota = quota / period;
        reading->used = fmax(read_number(folder, "cpu.stat", "usage_usec ", NULL) / 1e6,
                             read_number(folder, "cpuacct.usage", "", NULL) / 1e9);
    }
}

struct budget_reading budget_read(void)
{
    struct budget_reading reading = {.at = (double)clock_now() / SECOND};
    cpu_set_t ours[MAX_PROCESSORS / CPU_SETSIZE] = {0};
    sched_getaffinity(0, sizeof ours, ours);
    read_quota(&reading);
    reading.processors = fmin(CPU_COUNT_S(sizeof ours, ours), reading.quota);
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/stat", &text, NULL, NULL);
    for (char *at = text; at && (at = strstr(at, "\ncpu"));) {
        unsigned long processor = strtoul(at + strlen("\ncpu"), &at, 10);
        /* The fourth column is idle, and the fifth is idle while a disk works. */
        for (int column = 1; column <= 8 && CPU_ISSET_S(processor, sizeof ours, ours); column++) {
            double seconds = (double)strtoull(at, &at, 10) / (double)sysconf(_SC_CLK_TCK);
            reading.all += seconds;
            reading.idle += column == 4 || column == 5 ? seconds : 0;
        }
    }
    return reading;
}

double budget_processors(void)
{
    return budget_read().processors;
}

double budget_spare(struct budget_reading before, struct budget_reading now, double own)
{
    double elapsed = now.at - before.at;
    double idle = now.all > before.all ? (now.idle - before.idle + own) / elapsed : now.processors;
    return fmin(idle, now.quota - fmax(now.used - before.used - own, 0) / elapsed);
}

static double free_memory(void)
{
    static const char *const names[][3] = {
        {"memory.max", "memory.current", "inactive_file "},
        {"memory.high", "memory.current", "inactive_file "},
        {"memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file "}};
    double room = read_number("/proc", "meminfo", "MemAvailable:", NULL) * 1024;
    for (guint i = 0; i < cgroups()->len * COUNT_OF(names); i++) {
        const char *folder = cgroups()->pdata[i / COUNT_OF(names)], *const *name = names[i % COUNT_OF(names)];
        double limit = read_number(folder, name[0], "", NULL);
        if (!isnan(limit))
            room = fmin(room, limit - fmax(read_number(folder, name[1], "", NULL), 0) +
                                  fmax(read_number(folder, "memory.stat", name[2], NULL), 0));
    }
    return room;
}

/* Nothing tells how many threads the user has, so half of the user's limit counts as taken. */
static double free_threads(void)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_NPROC, &limit);
    double room = (double)limit.rlim_cur / 2;
    for (guint i = 0; i < cgroups()->len; i++) {
        const char *folder = cgroups()->pdata[i];
        room = fmin(room, read_number(folder, "pids.max", "", NULL) -
                              read_number(folder, "pids.current", "", NULL));
    }
    return room;
}

size_t budget_helpers(void)
{
    /* A driver for the CPU starts a thread for each processor. */
    double threads = (double)sysconf(_SC_NPROCESSORS_ONLN) + 2;
    return (size_t)fmin(fmax(free_memory(), 0) / HELPER_BYTES, fmax(free_threads(), 0) / threads);
}

/* NVIDIA's management library, which we use without its headers. Unlike CUDA, it needs no context. Every
 * function returns 0 for success. */
static struct {
    int (*init)(void);
    int (*device)(unsigned index, void **device);
    int (*name)(void *device, char *name, unsigned size);
    int (*compute_mode)(void *device, int *mode);
    int (*memory)(void *device, unsigned long long total_free_used[3]);
} nvml;

static bool find(void *library, const char *name, void *function)
{
    return (*(void **)function = dlsym(library, name)) != NULL;
}

static bool open_nvml(void)
{
    static bool tried, opened;
    void *library = tried ? NULL : dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    tried = true;
    opened |= library && find(library, "nvmlInit_v2", &nvml.init) &&
              find(library, "nvmlDeviceGetHandleByIndex_v2", &nvml.device) &&
              find(library, "nvmlDeviceGetName", &nvml.name) &&
              find(library, "nvmlDeviceGetComputeMode", &nvml.compute_mode) &&
              find(library, "nvmlDeviceGetMemoryInfo", &nvml.memory) && nvml.init() == 0;
    return opened;
}

size_t budget_gpu_helpers(const char *name)
{
    size_t least = SIZE_MAX;
    void *device;
    for (unsigned i = 0; open_nvml() && nvml.device(i, &device) == 0; i++) {
        char its_name[96] = "";
        unsigned long long memory[3];
        int mode;
        if (nvml.name(device, its_name, sizeof its_name - 1) == 0 && !strstr(its_name, name))
            continue;
        if (nvml.compute_mode(device, &mode) != 0 || (mode == 0 && nvml.memory(device, memory) != 0))
            return 0;
        least = MIN(least, mode == 0 ? MAX(memory[1] / HELPER_BYTES, 1) : 1);
    }
    return least == SIZE_MAX ? 0 : least;
}
