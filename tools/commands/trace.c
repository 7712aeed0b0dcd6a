#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "base/settings.h"
#include "tools/commands/commands.h"
#include "tools/common/cli.h"
#include "tools/common/launcher.h"
#include "tools/common/quantity.h"
#include "tools/session/application.h"
#include "tools/session/disk.h"
#include "tools/session/load.h"
#include "tools/session/recorder.h"
#include "tools/session/service.h"

#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIN_BUFFER (UINT64_C(32) << 10)
#define MAX_BUFFER (UINT64_C(4) << 30)
#define MIN_MAX_SIZE (UINT64_C(1) << 20)
#define DEFAULT_MAX_SIZE (UINT64_C(10) << 30)
#define MAX_DURATION (365.0 * 24 * 3600 * SECOND)

enum {
    KEY_LOSSLESS = CLI_KEY_JSON + 1,
    KEY_BUFFER,
    KEY_RELAY,
    KEY_NO_REPORT,
    KEY_PID,
    KEY_DURATION,
    KEY_MAX_SIZE,
};

struct request {
    char **application;
    pid_t pid;
    const char *output;
    const char *relay;
    enum trace_mode mode;
    uint64_t buffer_size;
    uint64_t max_size;
    double duration_ns;
    bool mode_is_given;
    bool lossless;
    bool no_report;
    bool json;
    struct rank rank;
};

static const char *const mode_names[] = {
    [TRACE_HOST] = "host", [TRACE_SAMPLED] = "sampled", [TRACE_DEVICE] = "device"};

static const struct argp_option options[] = {
    {"output", 'o', "DIR", 0, "Keep the trace in DIR (default: clshim-trace-DATE-TIME)", 0},
    {"mode", 'm', "MODE", 0,
     "device: time every command on the device; sampled: 1 in 256; host: none (default: CLSHIM_TRACE if it "
     "is one of these, else device)",
     0},
    {"pid", KEY_PID, "PID", 0, "Record a running process that was started with CLSHIM_TRACE set", 0},
    {"duration", KEY_DURATION, "TIME", 0, "Stop recording after TIME, such as 10s", 0},
    {"max-size", KEY_MAX_SIZE, "SIZE", 0, "Stop recording at SIZE (default: 10G, or half of the free room)",
     0},
    {"lossless", KEY_LOSSLESS, NULL, 0, "Make the application wait when the buffers are full", 0},
    {"buffer", KEY_BUFFER, "SIZE", 0, "The buffer for each CPU (default: 16M, less if room is short)", 0},
    {"relay", KEY_RELAY, "HOST[:PORT:PORT]", 0, "Send the trace to lttng-relayd instead of a folder", 0},
    {"no-report", KEY_NO_REPORT, NULL, 0, "Only record", 0},
    {"json", CLI_KEY_JSON, NULL, 0, "Print the report as JSON, on stdout", 0},
    {0},
};

static enum trace_mode parse_mode(const char *word, struct argp_state *state)
{
    for (enum trace_mode mode = TRACE_HOST; mode <= TRACE_DEVICE; mode++) {
        if (strcasecmp(word, mode_names[mode]) == 0)
            return mode;
    }
    argp_error(state, "the mode is device, sampled or host, not '%s'", word);
    return TRACE_OFF;
}

static pid_t parse_pid(char *word, struct argp_state *state)
{
    gint64 pid = 0;
    g_autofree char *digits = g_strstrip(g_strdup(word));
    if (!g_ascii_string_to_signed(digits, 10, 1, INT_MAX, &pid, NULL))
        argp_error(state, "'%s' is no process ID", word);
    return (pid_t)pid;
}

static void check_request(const struct request *request, struct argp_state *state)
{
    if (!request->application == !request->pid)
        argp_error(state, request->pid ? "give --pid or an application, not both"
                                       : "name an application, or give --pid");
    if (request->pid && (request->mode_is_given || request->lossless))
        argp_error(state,
                   "a running process keeps the mode that it was started with, and cannot be made lossless");
    if (request->relay && request->max_size)
        argp_error(state, "with --relay the trace is kept by lttng-relayd, so --max-size cannot be kept to");
    if ((request->output && !*request->output) || (request->relay && !*request->relay))
        argp_error(state, "the trace's destination is empty");
    if (request->relay && request->output)
        argp_error(state, "with --relay the trace is kept by lttng-relayd, so -o has no use");
    if (request->json && (request->relay || request->no_report))
        argp_error(state, "--json is for the report, and there will be none");
    if (request->rank.number >= 0 && !request->output && !request->relay)
        argp_error(state, "the ranks of a job need one place for their traces: give -o DIR or --relay");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case 'o':
        request->output = argument;
        return 0;
    case 'm':
        request->mode = parse_mode(argument, state);
        request->mode_is_given = true;
        return 0;
    case KEY_PID:
        request->pid = parse_pid(argument, state);
        return 0;
    case KEY_DURATION:
        if (!quantity_parse_duration(argument, SECOND, &request->duration_ns) ||
            request->duration_ns < MILLISECOND || request->duration_ns > MAX_DURATION)
            argp_error(state, "the duration is a time from 1 ms to a year, such as 10s, not '%s'", argument);
        return 0;
    case KEY_MAX_SIZE:
        if (!settings_parse_size(span_of_text(argument), &request->max_size) ||
            request->max_size < MIN_MAX_SIZE)
            argp_error(state, "the largest size is 1M or more, not '%s'", argument);
        return 0;
    case KEY_LOSSLESS:
        request->lossless = true;
        return 0;
    case KEY_BUFFER:
        if (!settings_parse_size(span_of_text(argument), &request->buffer_size) ||
            request->buffer_size < MIN_BUFFER || request->buffer_size > MAX_BUFFER)
            argp_error(state, "the buffer is a size from 32K to 4G, not '%s'", argument);
        return 0;
    case KEY_RELAY:
        request->relay = argument;
        return 0;
    case KEY_NO_REPORT:
        request->no_report = true;
        return 0;
    case CLI_KEY_JSON:
        request->json = true;
        return 0;
    case ARGP_KEY_ARGS:
        request->application = state->argv + state->next;
        return 0;
    case ARGP_KEY_END:
        check_request(request, state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* Else the application would run to its end and leave an empty trace. */
static bool provider_can_load(void)
{
    char path[PATH_MAX];
    if (settings.disable) {
        cli_fail("CLSHIM_DISABLE is on, so nothing would be recorded");
        return false;
    }
    if (!process_find_sibling("lib", "libclshim-trace.so", path)) {
        cli_fail("cannot find libclshim-trace.so beside %s or in ../lib", process_own_path());
        return false;
    }
    return true;
}

/* NVTX loads the library that this variable names, and takes only one. */
static void ask_for_ranges(void)
{
    const char *variable = "NVTX_INJECTION64_PATH", *other = getenv(variable);
    char shim[PATH_MAX];
    if (!process_find_sibling("lib", "libclshim.so", shim))
        return;
    if (!other || !*other)
        setenv(variable, shim, 1);
    else if (strcmp(other, shim) != 0)
        cli_fail("%s already names %s, so the trace will have no NVTX ranges", variable, other);
}

/* A job's ranks usually share the disk. */
static uint64_t choose_max_size(const struct request *request, const char *folder)
{
    uint64_t share = folder ? disk_room(folder) / 2 / MAX(request->rank.in_job, 1) : UINT64_MAX;
    return request->max_size ?: CLAMP(share, MIN_MAX_SIZE, DEFAULT_MAX_SIZE);
}

static bool start_recording(const struct request *request, const GArray *service, struct recorder *recorder)
{
    struct folder folder = {0};
    g_autofree char *relay = NULL;
    if (request->relay)
        relay = g_strconcat(strstr(request->relay, "://") ? "" : "net://", request->relay, NULL);
    bool claimed = !relay && folder_claim(&folder, request->output, request->rank);
    bool started = (relay || claimed) &&
                   recorder_start(recorder, &(struct recording){
                                                .rank = request->rank,
                                                .folder = relay ? NULL : &folder,
                                                .relay = relay,
                                                .buffer_size = request->buffer_size,
                                                .max_size = choose_max_size(request, folder.path),
                                                .duration_ns = service ? 0 : (uint64_t)request->duration_ns,
                                                .service = service,
                                                .lossless = request->lossless,
                                                .warn_of_loss = request->no_report || relay,
                                            });
    if (claimed && !started)
        folder_release(&folder);
    folder_close(&folder);
    return started;
}

/* In a child, so that however the report ends, the exit status stays the application's. Text goes to stderr,
 * as that of time(1) does, because stdout is the application's and may be a file of data. */
static void print_report(const struct request *request)
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        char *folder = (char *)request->output;
        if (request->json)
            exit(command_report(4, (char *[]){"clshim report", "--json", "--", folder, NULL}));
        dup2(STDERR_FILENO, STDOUT_FILENO);
        putchar('\n');
        exit(command_report(3, (char *[]){"clshim report", "--", folder, NULL}));
    }
    if (child > 0)
        waitpid(child, NULL, 0);
}

static void explain_silence(const struct request *request)
{
    g_autofree char *who = request->rank.number < 0 ? g_strdup(request->application[0])
                                                    : g_strdup_printf("rank %d", request->rank.number);
    cli_fail(
        "saw no OpenCL calls from %s%s", who,
        request->rank.number > 0
            ? ""
            : ". It may be that\n"
              "  - it does not use OpenCL, or fell back to the CPU (`clshim doctor` lists the devices);\n"
              "  - it is linked statically, is set-uid, or clears LD_PRELOAD and CLSHIM_* for its children;\n"
              "  - it hands the work to a service, a container or another host: trace that instead;\n"
              "  - it went into the background before its first call.");
}

static void conclude(const struct request *request, int processes)
{
    /* The exit status is the application's, even if nobody reads what follows. */
    signal(SIGPIPE, SIG_IGN);
    if (processes == 0 && request->application)
        explain_silence(request);
    if (request->relay)
        return;
    bool in_job = request->rank.number >= 0;
    bool complete = in_job ? rank_finishes_last(request->rank, request->output) : processes != 0;
    if (complete && !request->no_report)
        print_report(request);
    if (in_job ? request->rank.number == 0 : complete) {
        g_autofree char *quoted = g_shell_quote(request->output);
        fprintf(stderr, "\nThe trace is in %s, for `clshim report`, `timeline` and `diff`.\n", quoted);
    }
}

static int trace_service(const struct request *request)
{
    struct recorder recorder;
    g_autoptr(GArray) service = service_find(request->pid);
    if (!service || !start_recording(request, service, &recorder))
        return EXIT_FAILURE;
    service_wait(request->pid, (uint64_t)request->duration_ns);
    conclude(request, recorder_finish(&recorder, (struct recorder_result){0}));
    return EXIT_SUCCESS;
}

/* Returns the wait status, or -1 with the exit status in `failure`. */
static int trace_application(const struct request *request, int *failure)
{
    struct recorder recorder;
    if (!provider_can_load() || !launcher_preload() || !start_recording(request, NULL, &recorder))
        return -1;
    setenv("CLSHIM_TRACE", mode_names[request->mode], 1);
    ask_for_ranges();
    struct load load = load_now(RUSAGE_CHILDREN);
    int ending = application_run(request->application, failure);
    struct ending ended = {clock_wall(),
                           ending != -1 && WIFSIGNALED(ending) ? (uint64_t)WTERMSIG(ending) : 0};
    int processes = recorder_finish(&recorder, (struct recorder_result){load_since(load), ended});
    if (ending != -1)
        conclude(request, processes);
    return ending;
}

int command_trace(int argc, char **argv)
{
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .args_doc = "-- APP [ARGUMENT...]\n--pid PID",
        .doc = "Record the OpenCL calls of an application and its children, and print a report on stderr.\v"
               "The exit status and signals are the application's. Under mpirun or srun each rank writes to "
               "DIR/rank-N, and the last to finish reports on them all.",
    };
    bool mode_is_set = settings.trace != TRACE_OFF && settings.trace != TRACE_AUTO;
    struct request request = {.mode = mode_is_set ? settings.trace : TRACE_DEVICE, .rank = rank_find()};
    cli_parse(&argp, argc, argv, &request);
    /* If our parent ignored it, there would be no status to wait for. */
    signal(SIGCHLD, SIG_DFL);
    g_autofree char *made = request.output || request.relay ? NULL : folder_make_default();
    if (made)
        request.output = made;

    int ending = -1, status = EXIT_FAILURE;
    if (request.pid)
        status = trace_service(&request);
    else
        ending = trace_application(&request, &status);
    /* It goes only if it is empty. */
    if (made)
        rmdir(made);
    return ending == -1 ? status : application_pass_on(ending);
}
