#include "tools/analysis/read/decoder.h"

#include "base/bytes.h"
#include "base/clock.h"

#include <glib.h>

#define PROVIDER "clshim:"
#define VERSION_PREFIX "clshim:events:"
#define VERSION VERSION_PREFIX "1"
/* A device's clock is mapped to the host's, so a command may seem to end a little after it was reported. */
#define CLOCK_SLACK (10 * SECOND)
#define MOST_FIELDS 24

enum type {
    TYPE_INTEGER,
    TYPE_TEXT,
    TYPE_TRIPLE,
};

struct field {
    const char *name;
    enum type type;
    size_t offset;
    size_t size;
};

/* clang-format off */
#define FIELD(name, type, member) {name, type, offsetof(struct event, member), sizeof((struct event){0}.member)}
#define INTEGER(event, name) FIELD(#name, TYPE_INTEGER, event.name)
#define TEXT(event, name) FIELD(#name, TYPE_TEXT, event.name)
#define IDS FIELD("pid", TYPE_INTEGER, pid), FIELD("tid", TYPE_INTEGER, tid), FIELD("origin", TYPE_INTEGER, origin)

static const struct {
    const char *name;
    struct field fields[MOST_FIELDS];
} formats[TRACE_EVENT_COUNT] = {
    [TRACE_EVENT_LAUNCH] = {PROVIDER "launch", {
        IDS, INTEGER(launch, seq), TEXT(launch, kernel), INTEGER(launch, queue), INTEGER(launch, device),
        INTEGER(launch, work_dim), FIELD("global", TYPE_TRIPLE, launch.global),
        FIELD("local", TYPE_TRIPLE, launch.local), INTEGER(launch, host_ns), INTEGER(launch, shim_ns),
        FIELD("args_set", TYPE_INTEGER, launch.args.set),
        FIELD("args_unchanged", TYPE_INTEGER, launch.args.unchanged),
        FIELD("args_bytes", TYPE_INTEGER, launch.args.bytes), FIELD("args_ns", TYPE_INTEGER, launch.args.ns),
        INTEGER(launch, first), INTEGER(launch, status), INTEGER(launch, program),
        INTEGER(launch, event_handle)}},
    [TRACE_EVENT_DEVICE] = {PROVIDER "device", {
        IDS, INTEGER(device, seq), INTEGER(device, queued), INTEGER(device, submit), INTEGER(device, start),
        INTEGER(device, end), INTEGER(device, untimed)}},
    [TRACE_EVENT_TRANSFER] = {PROVIDER "transfer", {
        IDS, INTEGER(transfer, seq), TEXT(transfer, kind), INTEGER(transfer, queue), INTEGER(transfer, device),
        INTEGER(transfer, bytes), INTEGER(transfer, blocking), INTEGER(transfer, host_ns),
        INTEGER(transfer, status), INTEGER(transfer, host), INTEGER(transfer, event_handle)}},
    [TRACE_EVENT_WAIT] = {PROVIDER "wait", {
        IDS, TEXT(wait, kind), INTEGER(wait, queue), INTEGER(wait, host_ns)}},
    [TRACE_EVENT_BUILD] = {PROVIDER "build", {
        IDS, TEXT(build, step), TEXT(build, outcome), TEXT(build, reason), TEXT(build, key),
        INTEGER(build, request), INTEGER(build, host_ns), INTEGER(build, saved_ns), INTEGER(build, program),
        INTEGER(build, source), TEXT(build, options)}},
    [TRACE_EVENT_KERNEL_CREATE] = {PROVIDER "kernel_create", {
        IDS, TEXT(kernel_create, kernel), INTEGER(kernel_create, recycled), INTEGER(kernel_create, host_ns),
        INTEGER(kernel_create, program)}},
    [TRACE_EVENT_MEMORY] = {PROVIDER "memory", {
        IDS, TEXT(memory, kind), INTEGER(memory, handle), INTEGER(memory, bytes), INTEGER(memory, released),
        INTEGER(memory, live_bytes), INTEGER(memory, number), INTEGER(memory, host_ns), INTEGER(memory, recycled),
        INTEGER(memory, copied)}},
    [TRACE_EVENT_ERROR] = {PROVIDER "error", {IDS, TEXT(error, call), INTEGER(error, status)}},
    [TRACE_EVENT_RANGE] = {PROVIDER "range", {
        IDS, INTEGER(range, action), TEXT(range, domain), TEXT(range, name), INTEGER(range, id),
        INTEGER(range, thread), INTEGER(range, ago_ns)}},
    [TRACE_EVENT_STACK] = {PROVIDER "stack", {
        IDS, INTEGER(stack, weight), TEXT(stack, frames), TEXT(stack, script), INTEGER(stack, shim_ns)}},
    [TRACE_EVENT_KERNEL] = {PROVIDER "kernel", {
        IDS, INTEGER(kernel, program), TEXT(kernel, kernel), INTEGER(kernel, max_group),
        INTEGER(kernel, group_multiple), INTEGER(kernel, required_group), INTEGER(kernel, local_bytes),
        INTEGER(kernel, private_bytes), INTEGER(kernel, compute_units), INTEGER(kernel, device_type)}},
    [TRACE_EVENT_DEPENDS] = {PROVIDER "depends", {IDS, INTEGER(depends, event_handle)}},
    [TRACE_EVENT_MARKER] = {PROVIDER "marker", {
        IDS, INTEGER(marker, seq), INTEGER(marker, queue), INTEGER(marker, event_handle)}},
    [TRACE_EVENT_USER_EVENT] = {PROVIDER "user_event", {
        IDS, INTEGER(user_event, event_handle), INTEGER(user_event, status)}},
    [TRACE_EVENT_BLOCKING] = {PROVIDER "blocking", {IDS, TEXT(blocking, kind), INTEGER(blocking, queue)}},
    [TRACE_EVENT_THREAD] = {PROVIDER "thread", {IDS, TEXT(thread, name)}},
};
/* clang-format on */

/* Where one event class keeps the fields that we know. */
struct layout {
    enum decoded verdict;
    /* What the fields are written over. */
    struct event blank;
    size_t count;
    struct member {
        const struct field *field;
        uint64_t index;
        bool is_signed;
    } members[MOST_FIELDS];
};

struct decoder {
    GHashTable *layouts;
};

struct decoder *decoder_new(void)
{
    struct decoder *decoder = g_new(struct decoder, 1);
    decoder->layouts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    g_hash_table_destroy(decoder->layouts);
    g_free(decoder);
}

static enum trace_event kind_of(const bt_event_class *class)
{
    enum trace_event kind = 0;
    while (kind < TRACE_EVENT_COUNT && g_strcmp0(formats[kind].name, bt_event_class_get_name(class)) != 0)
        kind++;
    return kind;
}

bool decoder_knows(const bt_trace *trace)
{
    const bt_trace_class *class = bt_trace_borrow_class_const(trace);
    for (uint64_t i = 0; i < bt_trace_class_get_stream_class_count(class); i++) {
        const bt_stream_class *stream = bt_trace_class_borrow_stream_class_by_index_const(class, i);
        for (uint64_t j = 0; j < bt_stream_class_get_event_class_count(stream); j++) {
            if (kind_of(bt_stream_class_borrow_event_class_by_index_const(stream, j)) != TRACE_EVENT_COUNT)
                return true;
        }
    }
    return false;
}

static bool is_a(const bt_field_class *class, bt_field_class_type type)
{
    return bt_field_class_type_is(bt_field_class_get_type(class), type);
}

/* libbabeltrace2 does not check that a field is read as what it is. */
static bool has_type(const bt_field_class *class, enum type type)
{
    if (type == TYPE_TRIPLE)
        return is_a(class, BT_FIELD_CLASS_TYPE_STATIC_ARRAY) &&
               bt_field_class_array_static_get_length(class) == 3 &&
               is_a(bt_field_class_array_borrow_element_field_class_const(class),
                    BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER);
    return is_a(class, type == TYPE_TEXT ? BT_FIELD_CLASS_TYPE_STRING : BT_FIELD_CLASS_TYPE_INTEGER);
}

static void place_field(struct layout *layout, const bt_field_class *payload, const struct field *field)
{
    if (field->type == TYPE_TEXT)
        *(const char **)((char *)&layout->blank + field->offset) = "";
    for (uint64_t i = 0; i < bt_field_class_structure_get_member_count(payload); i++) {
        const bt_field_class_structure_member *member =
            bt_field_class_structure_borrow_member_by_index_const(payload, i);
        const bt_field_class *class = bt_field_class_structure_member_borrow_field_class_const(member);
        if (strcmp(bt_field_class_structure_member_get_name(member), field->name) == 0 &&
            has_type(class, field->type)) {
            layout->members[layout->count++] =
                (struct member){field, i, is_a(class, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER)};
            return;
        }
    }
}

static enum decoded lay_out(struct layout *layout, const bt_event_class *class)
{
    enum trace_event kind = kind_of(class);
    const bt_field_class *payload = bt_event_class_borrow_payload_field_class_const(class);
    const bt_clock_class *clock =
        bt_stream_class_borrow_default_clock_class_const(bt_event_class_borrow_stream_class_const(class));
    if (kind == TRACE_EVENT_COUNT || !payload || !clock)
        return DECODED_FOREIGN;
    const char *version = bt_event_class_get_emf_uri(class);
    if (version && g_str_has_prefix(version, VERSION_PREFIX) && strcmp(version, VERSION) != 0)
        return DECODED_OTHER_VERSION;
    int64_t *boot = &layout->blank.boot;
    if (bt_clock_class_cycles_to_ns_from_origin(clock, 0, boot) != 0 || *boot <= -LATEST_TIME / 2 ||
        *boot >= LATEST_TIME)
        return DECODED_IMPOSSIBLE;
    layout->blank.kind = kind;
    for (const struct field *field = formats[kind].fields; field->name; field++)
        place_field(layout, payload, field);
    return DECODED_EVENT;
}

static void read_member(const struct member *member, const bt_field *value, void *place)
{
    if (member->field->type == TYPE_TEXT) {
        /* For an empty string, libbabeltrace2 2.0 gives the text that the field held before. */
        *(const char **)place = bt_field_string_get_length(value) ? bt_field_string_get_value(value) : "";
    } else if (member->field->type == TYPE_TRIPLE) {
        for (uint64_t i = 0; i < 3; i++)
            ((uint64_t *)place)[i] = bt_field_integer_unsigned_get_value(
                bt_field_array_borrow_element_field_by_index_const(value, i));
    } else {
        uint64_t wide = member->is_signed ? (uint64_t)bt_field_integer_signed_get_value(value)
                                          : bt_field_integer_unsigned_get_value(value);
        if (member->field->size == sizeof(uint64_t))
            memcpy(place, &wide, sizeof wide);
        else if (member->field->size == sizeof(uint32_t))
            memcpy(place, &(uint32_t){(uint32_t)wide}, sizeof(uint32_t));
        else
            *(uint8_t *)place = wide != 0;
    }
}

/* A trace has no checksum, so this is all that shows damage inside an event. */
static bool is_possible(const struct event *event, uint64_t length)
{
    if (event->end < 0 || event->end < event->boot || event->end >= LATEST_TIME)
        return false;
    uint64_t uptime = (uint64_t)(event->end - event->boot);
    if (event->kind == TRACE_EVENT_DEVICE)
        return event->device.start <= event->device.end && event->device.end <= uptime + CLOCK_SLACK;
    return length <= uptime;
}

static void decode_names(struct event *event)
{
    if (event->kind == TRACE_EVENT_BUILD) {
        event->outcome = outcome_named(span_of_text(event->build.outcome));
        event->reason = reason_named(span_of_text(event->build.reason));
    }
    event->flush = event->kind == TRACE_EVENT_WAIT && strcmp(event->wait.kind, "flush") == 0;
}

enum decoded decoder_read(struct decoder *decoder, const bt_message *message, struct event *event)
{
    const bt_event *source = bt_message_event_borrow_event_const(message);
    const bt_event_class *class = bt_event_borrow_class_const(source);
    struct layout *layout = g_hash_table_lookup(decoder->layouts, class);
    if (!layout) {
        layout = g_new0(struct layout, 1);
        layout->verdict = lay_out(layout, class);
        g_hash_table_insert(decoder->layouts, (void *)class, layout);
    }
    if (layout->verdict != DECODED_EVENT)
        return layout->verdict;

    *event = layout->blank;
    const bt_field *payload = bt_event_borrow_payload_field_const(source);
    for (const struct member *member = layout->members; member < layout->members + layout->count; member++)
        read_member(member, bt_field_structure_borrow_member_field_by_index_const(payload, member->index),
                    (char *)event + member->field->offset);
    const bt_clock_snapshot *stamp = bt_message_event_borrow_default_clock_snapshot_const(message);
    if (bt_clock_snapshot_get_ns_from_origin(stamp, &event->end) != 0) {
        bt_current_thread_clear_error();
        return DECODED_IMPOSSIBLE;
    }
    uint64_t length = event_length(event) ? *event_length(event) : 0;
    if (!is_possible(event, length))
        return DECODED_IMPOSSIBLE;
    event->begin = event->end - (int64_t)length;
    decode_names(event);
    return DECODED_EVENT;
}
