#include "tools/analysis/render/perfetto.h"

#include "tools/analysis/read/logbook.h"
#include "tools/analysis/read/playback.h"
#include "tools/analysis/render/output.h"
#include "tools/common/cli.h"

#include <inttypes.h>

#define FORMAT_VERSION 1
/* Slices on one track must not overlap, so an out-of-order queue gets as many tracks as it needs. */
#define MOST_LANES 256
/* Above every pid of Linux. */
#define FIRST_SPARE_ID (1 << 23)

struct host {
    int64_t begin;
    /* From the host's pids and tids to the file's, which no other host shares. */
    GHashTable *ids;
};

struct lane {
    int id;
    int64_t end;
};

struct writer {
    const struct perfetto_view *view;
    FILE *file;
    /* By interned name. */
    GHashTable *hosts;
    int64_t begin;
    GHashTable *used_ids;
    int spare_id;
    /* From a text to its JSON. */
    GHashTable *quoted;
    uint64_t slices;
    uint64_t arrows;
};

/* Where a slice goes. */
struct track {
    int pid;
    int tid;
};

static void free_host(void *data)
{
    g_hash_table_destroy(((struct host *)data)->ids);
    g_free(data);
}

static struct host *find_host(struct writer *writer, const struct process *process)
{
    struct host *host = g_hash_table_lookup(writer->hosts, process->host);
    if (!host) {
        host = g_memdup(&(struct host){INT64_MAX, g_hash_table_new(NULL, NULL)}, sizeof *host);
        g_hash_table_insert(writer->hosts, (void *)process->host, host);
    }
    return host;
}

static void note_time(struct writer *writer, const struct process *process, int64_t time)
{
    struct host *host = find_host(writer, process);
    host->begin = MIN(host->begin, time);
    writer->begin = MIN(writer->begin, time);
}

static void note_call(void *context, const struct event *event, struct process *process, struct queue *queue,
                      struct command *command)
{
    note_time(context, process, event->begin);
}

static void note_range(void *context, struct process *process, const struct range *range)
{
    note_time(context, process, range->begin);
}

static int64_t zero_of(struct writer *writer, const struct process *process)
{
    return writer->view->align_hosts ? find_host(writer, process)->begin : writer->begin;
}

/* The caller frees it. */
static char *quote_once(const char *text)
{
    json_auto_t *value = cli_json_text(span_of_text(text));
    return cli_need_memory(json_dumps(value, JSON_ENCODE_ANY));
}

static const char *quote(struct writer *writer, const char *text)
{
    char *quoted = g_hash_table_lookup(writer->quoted, text);
    if (!quoted)
        g_hash_table_insert(writer->quoted, g_strdup(text), quoted = quote_once(text));
    return quoted;
}

/* Its own number, unless another host has taken that. */
static int id_of(struct writer *writer, const struct process *process, int32_t number)
{
    GHashTable *ids = find_host(writer, process)->ids;
    int id = GPOINTER_TO_INT(g_hash_table_lookup(ids, GINT_TO_POINTER(number)));
    if (!id) {
        bool is_free = number > 0 && number < FIRST_SPARE_ID &&
                       g_hash_table_add(writer->used_ids, GINT_TO_POINTER(number));
        id = is_free ? number : writer->spare_id++;
        g_hash_table_insert(ids, GINT_TO_POINTER(number), GINT_TO_POINTER(id));
    }
    return id;
}

/* Frees `name`. */
static void write_name(struct writer *writer, const char *what, struct track track, char *name)
{
    fprintf(writer->file,
            ",\n{\"ph\":\"M\",\"name\":\"%s_name\",\"pid\":%d,\"tid\":%d,\"args\":{\"name\":%s}}", what,
            track.pid, track.tid, quote(writer, name));
    g_free(name);
}

static struct track thread_track(struct writer *writer, struct process *process, int32_t tid)
{
    struct track track = {id_of(writer, process, process->pid), id_of(writer, process, tid)};
    if (!process->state) {
        process->state = g_hash_table_new(NULL, NULL);
        write_name(writer, "process", track, g_strdup_printf("%s pid %d", process->host, process->pid));
    }
    if (!g_hash_table_contains(process->state, GINT_TO_POINTER(tid)) &&
        g_hash_table_add(process->state, GINT_TO_POINTER(tid)))
        write_name(writer, "thread", track, g_strdup_printf("host thread %d", tid));
    return track;
}

/* Perfetto shows a track's last name. */
static void name_thread(struct writer *writer, struct process *process, const struct event *event)
{
    struct track track = thread_track(writer, process, event->tid);
    const char *name = quote(writer, event->thread.name);
    if (g_hash_table_lookup(process->state, GINT_TO_POINTER(event->tid)) != name)
        write_name(writer, "thread", track, g_strdup(event->thread.name));
    g_hash_table_insert(process->state, GINT_TO_POINTER(event->tid), (void *)name);
}

static struct track queue_track(struct writer *writer, struct queue *queue, int pid, int64_t start,
                                int64_t end)
{
    if (!queue->state)
        queue->state = g_array_new(false, false, sizeof(struct lane));
    GArray *lanes = queue->state;
    guint index = 0;
    while (index < MIN(lanes->len, MOST_LANES - 1) && g_array_index(lanes, struct lane, index).end > start)
        index++;
    if (index == lanes->len) {
        g_array_append_vals(lanes, &(struct lane){.id = writer->spare_id}, 1);
        write_name(writer, "thread", (struct track){pid, writer->spare_id++},
                   g_strdup_printf("queue %u.%u of device %p", queue->number, index + 1, queue->device));
    }
    struct lane *lane = &g_array_index(lanes, struct lane, index);
    lane->end = end;
    return (struct track){pid, lane->id};
}

/* The format counts in microseconds. */
static void write_time(struct writer *writer, const char *key, int64_t ns)
{
    fprintf(writer->file, ",\"%s\":%" PRId64 ".%03d", key, ns / 1000, (int)(ns % 1000));
}

/* The caller adds the members of `args`, and closes both objects. */
static void begin_slice(struct writer *writer, struct track track, const char *category, const char *name,
                        int64_t begin, int64_t end)
{
    fprintf(writer->file, ",\n{\"ph\":\"X\",\"cat\":\"%s\",\"name\":%s,\"pid\":%d,\"tid\":%d", category, name,
            track.pid, track.tid);
    write_time(writer, "ts", begin);
    write_time(writer, "dur", end - begin);
    fputs(",\"args\":{", writer->file);
    writer->slices++;
}

static void write_sizes(struct writer *writer, const char *key, const uint64_t sizes[3], uint32_t dimensions)
{
    fprintf(writer->file, ",\"%s\":[", key);
    for (uint32_t i = 0; i < MIN(dimensions, 3); i++)
        fprintf(writer->file, "%s%" PRIu64, i ? "," : "", sizes[i]);
    fputc(']', writer->file);
}

static void write_details(struct writer *writer, const struct event *event)
{
    const struct trace_launch *launch = &event->launch;
    const struct trace_transfer *transfer = &event->transfer;
    const struct trace_build *build = &event->build;
    if (event->kind == TRACE_EVENT_LAUNCH) {
        fprintf(writer->file,
                "\"seq\":%" PRIu64 ",\"args_set\":%u,\"args_unchanged\":%u,\"first\":%u,\"status\":%d",
                launch->seq, launch->args.set, launch->args.unchanged, launch->first, launch->status);
        write_sizes(writer, "global", launch->global, launch->work_dim);
        write_sizes(writer, "local", launch->local, launch->work_dim);
    } else if (event->kind == TRACE_EVENT_TRANSFER) {
        fprintf(writer->file, "\"seq\":%" PRIu64 ",\"bytes\":%" PRIu64 ",\"blocking\":%u,\"status\":%d",
                transfer->seq, transfer->bytes, transfer->blocking, transfer->status);
    } else if (event->kind == TRACE_EVENT_BUILD) {
        fprintf(writer->file, "\"outcome\":%s,\"reason\":%s,\"key\":%s,\"saved_ns\":%" PRIu64,
                quote(writer, build->outcome), quote(writer, build->reason), quote(writer, build->key),
                build->saved_ns);
    } else if (event->kind == TRACE_EVENT_KERNEL_CREATE) {
        fprintf(writer->file, "\"kernel\":%s,\"recycled\":%u", quote(writer, event->kernel_create.kernel),
                event->kernel_create.recycled);
    } else if (event->kind == TRACE_EVENT_MEMORY) {
        fprintf(writer->file, "\"kind\":%s,\"bytes\":%" PRIu64, quote(writer, event->memory.kind),
                event->memory.bytes);
    } else if (event->kind == TRACE_EVENT_ERROR) {
        fprintf(writer->file, "\"status\":%d", event->error.status);
    }
    fputs("}}", writer->file);
}

static const char *name_of(const struct event *event, const char **category)
{
    switch (event->kind) {
    case TRACE_EVENT_LAUNCH:
        *category = "launch";
        return event->launch.kernel;
    case TRACE_EVENT_TRANSFER:
        *category = "transfer";
        return event->transfer.kind;
    case TRACE_EVENT_WAIT:
        *category = "wait";
        return event->wait.kind;
    case TRACE_EVENT_BUILD:
        *category = "build";
        return *event->build.step ? event->build.step : "build";
    case TRACE_EVENT_MEMORY:
        *category = "memory";
        return event->memory.released ? "release" : "allocate";
    case TRACE_EVENT_ERROR:
        *category = "error";
        return event->error.call;
    default:
        *category = "kernel_create";
        return "create kernel";
    }
}

/* A trace that is still being written can have grown since the first pass. */
static bool is_in_view(const struct writer *writer, int64_t begin, int64_t end)
{
    return begin >= 0 && end >= writer->view->window.from && begin <= writer->view->window.to;
}

/* The caller adds further members, and closes the object. */
static void begin_point(struct writer *writer, struct track track, char phase, const char *category,
                        const char *name, int64_t time)
{
    fprintf(writer->file, ",\n{\"ph\":\"%c\",\"cat\":\"%s\",\"name\":%s,\"pid\":%d,\"tid\":%d", phase,
            category, name, track.pid, track.tid);
    write_time(writer, "ts", time);
}

/* Ranges need not nest with each other or with calls, so they have tracks of their own. */
static void write_range(void *context, struct process *process, const struct range *range)
{
    struct writer *writer = context;
    int64_t zero = zero_of(writer, process);
    if (!is_in_view(writer, range->begin - zero, range->end - zero))
        return;
    struct track track = thread_track(writer, process, range->tid);
    g_autofree char *name = quote_once(range->name);
    writer->slices++;
    begin_point(writer, track, 'b', "range", name, range->begin - zero);
    fprintf(writer->file,
            ",\"id\":%" PRIu64 ",\"args\":{\"domain\":%s,\"thread\":%d,\"launches\":%" PRIu64 "}}",
            writer->slices, quote(writer, range->domain), range->tid, range->launches);
    begin_point(writer, track, 'e', "range", name, range->end - zero);
    fprintf(writer->file, ",\"id\":%" PRIu64 "}", writer->slices);
}

static void write_call(void *context, const struct event *event, struct process *process, struct queue *queue,
                       struct command *command)
{
    struct writer *writer = context;
    int64_t zero = zero_of(writer, process);
    if (event->kind == TRACE_EVENT_THREAD)
        name_thread(writer, process, event);
    /* The later kinds of event stand for no call of their own. */
    if (event->kind > TRACE_EVENT_ERROR || !is_in_view(writer, event->begin - zero, event->end - zero))
        return;
    const char *category, *name = quote(writer, name_of(event, &category));
    struct track track = thread_track(writer, process, event->tid);
    begin_slice(writer, track, category, name, event->begin - zero, event->end - zero);
    write_details(writer, event);
    if (event->kind == TRACE_EVENT_MEMORY) {
        begin_point(writer, track, 'C', "memory", "\"live memory\"", event->end - zero);
        fprintf(writer->file, ",\"args\":{\"bytes\":%" PRIu64 "}}", event->memory.live_bytes);
    }
    if (command)
        command->subject = (void *)name;
}

/* Each end of an arrow binds to the slice that encloses its time. */
static void write_arrow_end(struct writer *writer, const char *phase, struct track track, int64_t time)
{
    fprintf(writer->file,
            ",\n{%s,\"cat\":\"enqueue\",\"name\":\"enqueue\",\"id\":%" PRIu64 ",\"pid\":%d,\"tid\":%d", phase,
            writer->arrows, track.pid, track.tid);
    write_time(writer, "ts", time);
    fputc('}', writer->file);
}

static void write_execution(void *context, const struct command *command, const struct execution *execution)
{
    struct writer *writer = context;
    if (!command->subject)
        return;
    int64_t zero = zero_of(writer, command->queue->process), called = command->begin - zero;
    /* The device's clock is mapped with some error, and Perfetto drops an arrow that points back in time. */
    int64_t start = MAX(execution->start - zero, called + 1);
    int64_t end = start + MAX(execution->end - execution->start, 1);
    struct track thread = thread_track(writer, command->queue->process, command->tid);
    struct track lane = queue_track(writer, command->queue, thread.pid, start, end);
    begin_slice(writer, lane, "device", command->subject, start, end);
    fprintf(writer->file, "\"seq\":%" PRIu64 ",\"queue_delay_ns\":%" PRId64 "}}", command->seq,
            execution->start - execution->queued);
    writer->arrows++;
    write_arrow_end(writer, "\"ph\":\"s\"", thread, called);
    write_arrow_end(writer, "\"ph\":\"f\",\"bp\":\"e\"", lane, start);
}

static void end_queue(void *context, struct queue *queue)
{
    if (queue->state)
        g_array_unref(queue->state);
}

static void end_process(void *context, struct process *process)
{
    if (process->state)
        g_hash_table_destroy(g_steal_pointer(&process->state));
}

static bool write_events(struct writer *writer, const char *folder)
{
    static const struct playback_visitor visitor = {write_call,  write_execution, end_queue,
                                                    end_process, write_range,     NULL};
    struct playback_totals totals = {0};
    fprintf(writer->file,
            "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
            "{\"ph\":\"M\",\"name\":\"clshim_timeline\",\"pid\":0,\"tid\":0,\"args\":{\"version\":%d}}",
            FORMAT_VERSION);
    bool played = playback(folder, &visitor, writer, &totals);
    logbook_say_missing(totals.recording);
    bool whole = played && playback_conclude(&totals);
    fputs("\n]}\n", writer->file);
    if (totals.ctf.discarded_events || totals.ctf.discarded_packets)
        cli_fail("the timeline has gaps: LTTng lost %" PRIu64 " events and %" PRIu64 " whole buffers",
                 totals.ctf.discarded_events, totals.ctf.discarded_packets);
    if (whole && !writer->slices)
        cli_fail("the timeline is empty: there are no calls between --from and --to");
    return whole && writer->slices;
}

bool perfetto_write(const char *folder, const struct perfetto_view *view, const char *path)
{
    struct writer writer = {
        .view = view,
        .hosts = g_hash_table_new_full(NULL, NULL, NULL, free_host),
        .begin = INT64_MAX,
        .used_ids = g_hash_table_new(NULL, NULL),
        .spare_id = FIRST_SPARE_ID,
        .quoted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free),
    };
    /* The format's numbers are too coarse for nanoseconds since 1970, so a first pass finds the beginning. */
    struct playback_totals totals;
    bool written = playback(folder, &(struct playback_visitor){.call = note_call, .range = note_range},
                            &writer, &totals);
    if (written) {
        playback_discard(&totals);
        writer.file = output_open(path);
        written = writer.file && write_events(&writer, folder);
    }
    if (writer.file && !output_close(writer.file, path))
        written = false;
    g_hash_table_destroy(writer.hosts);
    g_hash_table_destroy(writer.used_ids);
    g_hash_table_destroy(writer.quoted);
    return written;
}
