#include "tools/analysis/read/logbook.h"

#include "base/files.h"
#include "tools/common/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <inttypes.h>
#include <unistd.h>

/* The file has this size from the start, so that writing it again needs no more of a disk that has filled up.
 */
#define FILE_SIZE 1024
#define LARGEST_FILE (1 << 20)
/* No sum of the numbers in a folder's logbooks overflows. */
#define LARGEST_NUMBER (INT64_MAX / 2)

#define PROCESSES "process", "processes"
#define RECORDINGS "recording", "recordings"

/* A message is the count, the unit and the story. */
static const struct {
    const char *cause;
    const char *one;
    const char *many;
    const char *story;
} gaps[GAP_COUNT] = {
    [GAP_NOT_ADMITTED] = {"not-admitted", PROCESSES,
                          "could not be added to the session: LTTng's daemon did not answer, or refused."},
    [GAP_NOT_REGISTERED] =
        {"not-registered", PROCESSES,
         "got no buffers from LTTng, and lost some or all events. The daemon was too slow, LTTNG_HOME led to "
         "another one, /dev/shm is full, or an old LTTng met a PID namespace."},
    [GAP_NO_PROVIDER] = {"no-provider", PROCESSES,
                         "could not load libclshim-trace.so or LTTng's library, and recorded nothing. "
                         "CLSHIM_LOG=stderr shows why."},
    [GAP_FORKED] = {"forked", PROCESSES,
                    "recorded nothing: a child that is forked after its parent's first OpenCL call is "
                    "not recorded until it calls exec."},
    [GAP_OUTLIVED] =
        {"outlived", PROCESSES,
         "ran on after the application exited, which ended the recording. Later calls are not in "
         "the trace."},
    [GAP_DISK_FULL] =
        {"disk-full", RECORDINGS,
         "stopped early: the disk is full or nearly so, or the quota is used up. Later calls are "
         "not in the trace."},
    [GAP_MAX_SIZE] = {"max-size", RECORDINGS,
                      "stopped early: the trace reached its largest size. Later calls are not in the trace; "
                      "--max-size allows more."},
    [GAP_WRITING_FAILED] = {"writing-failed", RECORDINGS,
                            "stopped early: a disk was full, here or at the relay, or the session, its "
                            "daemon or the relay was ended. Later calls are not in the trace."},
    [GAP_UNFINISHED] =
        {"unfinished", RECORDINGS,
         "did not finish: it is still going on, or was killed, or LTTng's daemon is stuck. The "
         "last calls are not in the trace."},
    [GAP_UNKNOWN] = {"unknown", RECORDINGS,
                     "may lack something: " LOGBOOK_FILE " cannot be read, or is from a later clshim."},
    [GAP_RANK_ABSENT] =
        {"rank-absent", "rank", "ranks",
         "of the job left no folder here. A rank may have failed to start, or have written to "
         "its own host's disk."},
};

int logbook_claim(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, LOGBOOK_FILE, NULL);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 || logbook_write(fd, &(struct logbook){.gaps[GAP_UNFINISHED] = 1}))
        return fd;
    int error = errno;
    close(fd);
    unlink(path);
    errno = error;
    return -1;
}

static json_t *describe_cpu(struct cpu_time cpu)
{
    if (!cpu.used_ns)
        return json_null();
    return json_pack("{s:I, s:I, s:I, s:I, s:I}", "used_ns", (json_int_t)cpu.used_ns, "user_ns",
                     (json_int_t)cpu.user_ns, "others_ns", (json_int_t)cpu.others_ns, "probe_ns",
                     (json_int_t)cpu.probe_ns, "probe_p10_ns", (json_int_t)cpu.probe_p10_ns);
}

static json_t *describe_ending(struct ending ending)
{
    if (!ending.at_ns)
        return json_null();
    return json_pack("{s:I, s:I}", "at_ns", (json_int_t)ending.at_ns, "signal", (json_int_t)ending.signal);
}

bool logbook_write(int fd, const struct logbook *logbook)
{
    json_t *missing = json_object();
    for (enum gap gap = GAP_NONE + 1; gap < GAP_COUNT; gap++) {
        if (logbook->gaps[gap])
            json_object_set_new(missing, gaps[gap].cause, json_integer((json_int_t)logbook->gaps[gap]));
    }
    json_auto_t *content = json_pack(
        "{s:o, s:I, s:o, s:o, s:o, s:O*, s:b}", "missing", missing, "ranks", (json_int_t)logbook->ranks,
        "host", logbook->is_rank ? cli_json_text(span_of_text(g_get_host_name())) : json_null(), "cpu",
        describe_cpu(logbook->cpu), "ended", describe_ending(logbook->ended), "exits", logbook->exits,
        "service", logbook->of_service);
    g_autofree char *plain = cli_need_memory(json_dumps(content, 0));
    g_autofree char *text = g_strdup_printf("%-*s\n", FILE_SIZE - 1, plain);
    return files_write(fd, 0, span_of_text(text)) && ftruncate(fd, (off_t)strlen(text)) == 0;
}

void logbook_free(struct logbook *logbook)
{
    json_decref(logbook->exits);
    json_decref(logbook->by_host);
}

static void add_number(uint64_t *sum, const json_t *number)
{
    *sum = MIN(*sum + (uint64_t)MAX(json_integer_value(number), 0), LARGEST_NUMBER);
}

static void keep_largest(uint64_t *largest, const json_t *number)
{
    *largest = CLAMP(json_integer_value(number), (json_int_t)*largest, LARGEST_NUMBER);
}

static enum gap gap_named(const char *cause)
{
    for (enum gap gap = GAP_NONE + 1; gap < GAP_COUNT; gap++) {
        if (strcmp(cause, gaps[gap].cause) == 0)
            return gap;
    }
    return GAP_UNKNOWN;
}

/* Each rank has measured all the work on its host, the other ranks' too. So a host counts once. */
static void add_others(struct logbook *sum, const json_t *content)
{
    const json_t *cpu = json_object_get(content, "cpu");
    const char *host = json_string_value(json_object_get(content, "host"));
    uint64_t all = 0;
    add_number(&all, json_object_get(cpu, "used_ns"));
    add_number(&all, json_object_get(cpu, "others_ns"));
    sum->by_host = sum->by_host ?: json_object();
    uint64_t counted = host ? (uint64_t)json_integer_value(json_object_get(sum->by_host, host)) : 0;
    all = MAX(all, counted);
    if (host)
        json_object_set_new(sum->by_host, host, json_integer((json_int_t)all));
    sum->hosts_ns = MIN(sum->hosts_ns + all - counted, LARGEST_NUMBER);
    sum->cpu.others_ns = MAX(sum->hosts_ns, sum->cpu.used_ns) - sum->cpu.used_ns;
}

/* Ranks may have equal process IDs. The latest exit hides no hang. */
static void add_exits(struct logbook *sum, json_t *exits)
{
    const char *pid;
    json_t *time;
    sum->exits = sum->exits ?: json_object();
    json_object_foreach (exits, pid, time) {
        if (json_integer_value(time) > json_integer_value(json_object_get(sum->exits, pid)))
            json_object_set(sum->exits, pid, time);
    }
}

void logbook_add(struct logbook *sum, const char *path)
{
    struct buffer text = {0};
    json_auto_t *content =
        files_read(path, LARGEST_FILE, &text) ? json_loadb(text.data, text.size, 0, NULL) : NULL;
    buffer_free(&text);
    json_t *missing = json_object_get(content, "missing"), *cpu = json_object_get(content, "cpu"), *count;
    const char *cause;
    sum->gaps[GAP_UNKNOWN] += !json_is_object(missing);
    json_object_foreach (missing, cause, count)
        add_number(&sum->gaps[gap_named(cause)], count);
    keep_largest(&sum->ranks, json_object_get(content, "ranks"));
    add_number(&sum->cpu.used_ns, json_object_get(cpu, "used_ns"));
    add_others(sum, content);
    add_number(&sum->cpu.user_ns, json_object_get(cpu, "user_ns"));
    keep_largest(&sum->cpu.probe_ns, json_object_get(cpu, "probe_ns"));
    keep_largest(&sum->cpu.probe_p10_ns, json_object_get(cpu, "probe_p10_ns"));
    keep_largest(&sum->ended.at_ns, json_object_get(json_object_get(content, "ended"), "at_ns"));
    keep_largest(&sum->ended.signal, json_object_get(json_object_get(content, "ended"), "signal"));
    add_exits(sum, json_object_get(content, "exits"));
    sum->of_service |= json_is_true(json_object_get(content, "service"));
}

json_t *logbook_describe(const struct logbook *logbook)
{
    json_t *missing = json_array();
    for (enum gap gap = GAP_NONE + 1; gap < GAP_COUNT; gap++) {
        uint64_t count = logbook->gaps[gap];
        if (!count)
            continue;
        json_t *message = json_sprintf("%" PRIu64 " %s %s", count,
                                       count == 1 ? gaps[gap].one : gaps[gap].many, gaps[gap].story);
        json_array_append_new(missing, json_pack("{s:s, s:I, s:o}", "cause", gaps[gap].cause, "count",
                                                 (json_int_t)count, "message", message));
    }
    return json_pack("{s:o, s:o, s:o}", "missing", missing, "cpu", describe_cpu(logbook->cpu), "ended",
                     describe_ending(logbook->ended));
}

bool logbook_say_missing(const json_t *description)
{
    const json_t *missing = json_object_get(description, "missing");
    for (size_t i = 0; i < json_array_size(missing); i++)
        cli_fail("%s", json_string_value(json_object_get(json_array_get(missing, i), "message")));
    return json_array_size(missing) > 0;
}

bool logbook_is_cut_short(const json_t *description)
{
    const json_t *missing = json_object_get(description, "missing");
    for (size_t i = 0; i < json_array_size(missing); i++) {
        enum gap gap =
            gap_named(json_string_value(json_object_get(json_array_get(missing, i), "cause")) ?: "");
        if (gap == GAP_DISK_FULL || gap == GAP_MAX_SIZE || gap == GAP_WRITING_FAILED || gap == GAP_UNFINISHED)
            return true;
    }
    return false;
}
