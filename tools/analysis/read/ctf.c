#include "tools/analysis/read/ctf.h"

#include "base/process.h"
#include "tools/analysis/read/decoder.h"
#include "tools/analysis/read/metadata.h"
#include "tools/common/cli.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

static const bt_component_class_source *source_class;
static const bt_component_class_filter *muxer_class;

struct reading {
    ctf_visitor *visit;
    void *context;
    struct ctf_tally *tally;
    struct decoder *decoder;
    /* NULL until the first stream begins. */
    char *host;
    bool foreign;
    bool other_version;
};

/* libbabeltrace2 asserts, and sometimes crashes, on damaged traces. This is set while it has control, so that
 * a crash of our own is still seen as one. */
static const char *volatile crash_message;
static const int crash_signals[] = {SIGABRT, SIGSEGV, SIGBUS, SIGFPE};

static void on_crash(int number)
{
    if (crash_message && write(STDERR_FILENO, crash_message, strlen(crash_message)) >= 0)
        _exit(EXIT_FAILURE);
    signal(number, SIG_DFL);
    raise(number);
}

/* Held until exit, since it owns its classes. */
struct plugin {
    const bt_plugin *plugin;
    const bt_plugin_set *file;
};

static bool find_plugin(const char *name, struct plugin *found)
{
    char path[PATH_MAX];
    g_autofree char *carried = g_strdup_printf("clshim/babeltrace-plugin-%s.so", name);
    /* The release archive carries its own. Otherwise only the system's folder is searched: searching the
     * user's would load Python. */
    if (!process_find_sibling("lib", carried, path))
        bt_plugin_find(name, BT_TRUE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &found->plugin);
    else if (bt_plugin_find_all_from_file(path, BT_TRUE, &found->file) ==
             BT_PLUGIN_FIND_ALL_FROM_FILE_STATUS_OK)
        found->plugin = bt_plugin_set_borrow_plugin_by_index_const(found->file, 0);
    return found->plugin;
}

bool ctf_start(void)
{
    static struct plugin ctf, utils;
    if (source_class && muxer_class)
        return true;
    bt_logging_set_global_level(BT_LOGGING_LEVEL_NONE);
    if (find_plugin("ctf", &ctf))
        source_class = bt_plugin_borrow_source_component_class_by_name_const(ctf.plugin, "fs");
    if (find_plugin("utils", &utils))
        muxer_class = bt_plugin_borrow_filter_component_class_by_name_const(utils.plugin, "muxer");
    if (!source_class || !muxer_class) {
        cli_fail("libbabeltrace2 lacks its ctf and utils plugins; install the babeltrace2 package");
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++)
        signal(crash_signals[i], on_crash);
    /* A trace has a file for each processor and channel, and all are open at once. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    return true;
}

static char *crash_message_for(const char *folder)
{
    return g_strdup_printf("%s: the trace in %s is damaged: libbabeltrace2 crashed on it\n",
                           program_invocation_short_name, folder);
}

/* Adds a text to a map, or to a new one if that is NULL. */
static bt_value *with(bt_value *map, const char *key, const char *text)
{
    map = map ?: cli_need_memory(bt_value_map_create());
    bt_value_map_insert_string_entry(map, key, text);
    return map;
}

/* Asks the CTF reader about a trace, and releases `parameters`. Returns one text of its answer, to g_free, or
 * NULL. */
static char *ask(const char *folder, const char *question, bt_value *parameters, const char *key)
{
    g_autofree char *message = crash_message_for(folder);
    bt_query_executor *query = cli_need_memory(bt_query_executor_create(
        bt_component_class_source_as_component_class_const(source_class), question, parameters));
    const bt_value *answer = NULL, *value = NULL;
    crash_message = message;
    if (bt_query_executor_query(query, &answer) == BT_QUERY_EXECUTOR_QUERY_STATUS_OK &&
        bt_value_is_map(answer))
        value = bt_value_map_borrow_entry_value_const(answer, key);
    char *text = value && bt_value_is_string(value) ? g_strdup(bt_value_string_get(value)) : NULL;
    crash_message = NULL;
    bt_current_thread_clear_error();
    bt_value_put_ref(answer);
    bt_query_executor_put_ref(query);
    bt_value_put_ref(parameters);
    return text;
}

/* The group is the trace's UUID. That is not enough: older daemons that start in the same second draw the
 * same ones. */
char *ctf_identity(const char *folder)
{
    bt_value *input = with(with(NULL, "type", "directory"), "input", folder);
    g_autofree char *group = ask(folder, "babeltrace.support-info", input, "group");
    g_autofree char *metadata =
        group ? ask(folder, "metadata-info", with(NULL, "path", folder), "text") : NULL;
    if (!metadata)
        return g_strdup(folder);
    g_autofree char *host = metadata_environment(metadata, "hostname");
    g_autofree char *session = metadata_environment(metadata, "trace_name");
    return g_strjoin("\n", group, host, session, NULL);
}

static void begin_trace(struct reading *reading, const bt_trace *trace)
{
    const bt_value *host = bt_trace_borrow_environment_entry_value_by_name_const(trace, "hostname");
    reading->host = g_strdup(host && bt_value_is_string(host) ? bt_value_string_get(host) : "unknown");
    reading->foreign = !decoder_knows(trace);
}

static void take_event(struct reading *reading, const bt_message *message)
{
    struct event event;
    enum decoded verdict = decoder_read(reading->decoder, message, &event);
    if (verdict == DECODED_EVENT)
        reading->visit(reading->context, reading->host, &event);
    reading->tally->impossible_events += verdict == DECODED_IMPOSSIBLE;
    reading->other_version |= verdict == DECODED_OTHER_VERSION;
}

static void end_packet(struct ctf_tally *tally, const bt_message *message)
{
    const bt_stream *stream =
        bt_packet_borrow_stream_const(bt_message_packet_end_borrow_packet_const(message));
    int64_t time;
    if (!bt_stream_class_packets_have_end_default_clock_snapshot(bt_stream_borrow_class_const(stream)))
        return;
    if (bt_clock_snapshot_get_ns_from_origin(
            bt_message_packet_end_borrow_default_clock_snapshot_const(message), &time) != 0)
        bt_current_thread_clear_error();
    else if (time < LATEST_TIME)
        tally->recorded_until = MAX(tally->recorded_until, time);
}

static void take_message(struct reading *reading, const bt_message *message)
{
    /* Left as it is where the trace knows of a loss but not of its size. */
    uint64_t lost = 1;
    switch (bt_message_get_type(message)) {
    case BT_MESSAGE_TYPE_EVENT:
        take_event(reading, message);
        break;
    case BT_MESSAGE_TYPE_STREAM_BEGINNING:
        if (!reading->host)
            begin_trace(reading, bt_stream_borrow_trace_const(
                                     bt_message_stream_beginning_borrow_stream_const(message)));
        break;
    case BT_MESSAGE_TYPE_PACKET_END:
        end_packet(reading->tally, message);
        break;
    case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
        if (bt_message_discarded_events_get_count(message, &lost) != BT_PROPERTY_AVAILABILITY_AVAILABLE)
            lost = 1;
        reading->tally->discarded_events += lost;
        break;
    case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
        if (bt_message_discarded_packets_get_count(message, &lost) != BT_PROPERTY_AVAILABILITY_AVAILABLE)
            lost = 1;
        reading->tally->discarded_packets += lost;
        break;
    default:
        break;
    }
}

static bt_graph_simple_sink_component_consume_func_status consume(bt_message_iterator *iterator, void *data)
{
    struct reading *reading = data;
    bt_message_array_const messages;
    uint64_t count;
    switch (bt_message_iterator_next(iterator, &messages, &count)) {
    case BT_MESSAGE_ITERATOR_NEXT_STATUS_OK:
        break;
    case BT_MESSAGE_ITERATOR_NEXT_STATUS_END:
        return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END;
    default:
        return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_ERROR;
    }
    const char *message = crash_message;
    crash_message = NULL;
    for (uint64_t i = 0; i < count; i++) {
        if (!reading->foreign && !reading->other_version)
            take_message(reading, messages[i]);
        bt_message_put_ref(messages[i]);
    }
    crash_message = message;
    return reading->foreign || reading->other_version ? BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END
                                                      : BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK;
}

static const bt_component_source *add_source(bt_graph *graph, const GPtrArray *folders)
{
    bt_value *parameters = cli_need_memory(bt_value_map_create());
    bt_value *inputs = NULL;
    bt_value_map_insert_empty_array_entry(parameters, "inputs", &inputs);
    for (guint i = 0; i < folders->len; i++)
        bt_value_array_append_string_element(cli_need_memory(inputs), folders->pdata[i]);
    const bt_component_source *source = NULL;
    bt_graph_add_source_component(graph, source_class, "source", parameters, BT_LOGGING_LEVEL_NONE, &source);
    bt_value_put_ref(parameters);
    return source;
}

static bool run_graph(bt_graph *graph, const GPtrArray *folders, struct reading *reading)
{
    const bt_component_source *source = add_source(graph, folders);
    const bt_component_filter *muxer;
    const bt_component_sink *sink;
    if (!source ||
        bt_graph_add_filter_component(graph, muxer_class, "muxer", NULL, BT_LOGGING_LEVEL_NONE, &muxer) !=
            0 ||
        bt_graph_add_simple_sink_component(graph, "sink", NULL, consume, NULL, reading, &sink) != 0)
        return false;
    /* The muxer grows a new input each time that one is connected. */
    for (uint64_t i = 0; i < bt_component_source_get_output_port_count(source); i++) {
        if (bt_graph_connect_ports(graph, bt_component_source_borrow_output_port_by_index_const(source, i),
                                   bt_component_filter_borrow_input_port_by_index_const(muxer, i), NULL) != 0)
            return false;
    }
    return bt_graph_connect_ports(graph, bt_component_filter_borrow_output_port_by_index_const(muxer, 0),
                                  bt_component_sink_borrow_input_port_by_index_const(sink, 0), NULL) == 0 &&
           bt_graph_run(graph) == BT_GRAPH_RUN_STATUS_OK;
}

static char *describe_failure(const char *folder)
{
    const bt_error *error = bt_current_thread_take_error();
    const char *cause = "no cause given";
    if (error && bt_error_get_cause_count(error) > 0)
        cause = bt_error_cause_get_message(bt_error_borrow_cause_by_index(error, 0));
    char *text = g_strdup_printf("the trace in %s is damaged, was cut short by a full disk, or is still "
                                 "being written (libbabeltrace2: %.*s)",
                                 folder, (int)MIN(strcspn(cause, "\n"), 300), cause);
    if (error)
        bt_error_release(error);
    return text;
}

char *ctf_read(const GPtrArray *folders, ctf_visitor *visit, void *context, struct ctf_tally *tally)
{
    const char *folder = folders->pdata[0];
    /* libbabeltrace2 2.1 reads CTF 2, but only in a graph with version 1 of its message protocol. */
    uint64_t protocol = MIN(bt_get_maximal_mip_version(), 1);
    if (protocol == 0 && metadata_is_ctf_2(folder))
        return g_strdup_printf(
            "the trace in %s is in CTF 2, which needs libbabeltrace2 2.1, and this is %u.%u. Record it with "
            "`clshim trace`, or with `lttng create --trace-format=ctf-1.8`",
            folder, bt_version_get_major(), bt_version_get_minor());
    g_autofree char *message = crash_message_for(folder);
    struct reading reading = {.visit = visit, .context = context, .tally = tally, .decoder = decoder_new()};
    tally->recorded_until = 0;
    bt_graph *graph = cli_need_memory(bt_graph_create(protocol));
    crash_message = message;
    char *problem =
        run_graph(graph, folders, &reading) ? NULL : metadata_explain(folder, describe_failure(folder));
    bt_graph_put_ref(graph);
    crash_message = NULL;
    if (!problem && reading.other_version)
        problem = g_strdup_printf("the trace in %s has a newer format; upgrade clshim to read it", folder);
    tally->foreign_traces += reading.foreign;
    decoder_free(reading.decoder);
    g_free(reading.host);
    return problem;
}
