/* The way in for NVTX, which opens the library named in NVTX_INJECTION64_PATH and lets it fill in its
 * functions. The numbers and layouts here are those of its binary interface, version 2. */
#include "base/digest.h"
#include "base/handle_map.h"
#include "base/lock.h"
#include "base/settings.h"
#include "doors/ranges.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

/* What a push and a pop return when no tool is there. */
#define NO_TRACKING (-2)
#define LONGEST_NAME 1024

enum {
    TABLE_CALLBACKS = 1
};
enum {
    MODULE_CORE = 1,
    MODULE_DOMAINS = 5
};
enum {
    MESSAGE_TEXT = 1,
    MESSAGE_WIDE,
    MESSAGE_REGISTERED
};

struct attributes {
    uint16_t version;
    uint16_t size;
    uint32_t category_colour_and_payload[7];
    int32_t message_type;
    const void *message;
};

struct callbacks {
    size_t size;
    int (*get_table)(int module, void ****table, unsigned *last);
};

struct name {
    char text[LONGEST_NAME + 1];
};

/* As UTF-8, whatever the application's locale. */
static const char *narrow(const wchar_t *wide, struct name *name)
{
    char *end = name->text;
    for (; wide && *wide && end + 4 <= name->text + LONGEST_NAME; wide++) {
        uint32_t code = (uint32_t)*wide & 0x1fffff;
        int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        *end++ = (char)((more ? 0xff80U >> more : 0) | code >> 6 * more);
        while (more--)
            *end++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    *end = '\0';
    return name->text;
}

/* Handles of domains and of registered names are their texts, kept for good. */
static const char *intern(const char *text)
{
    static struct handle_map texts;
    static struct lock lock;
    KEEP_ERRNO;
    text = text ? text : "";
    const void *key = (const void *)(digest_short(text, strlen(text)) | 1);
    lock_take(&lock);
    char *kept = handle_map_find(&texts, key);
    if (!kept && (kept = strdup(text)))
        handle_map_add(&texts, key, kept);
    lock_drop(&lock);
    return kept;
}

static void begin(enum trace_range_action action, const char *domain, const struct attributes *attributes,
                  uint64_t id)
{
    if (!ranges_are_wanted())
        return;
    struct name name = {""};
    int type = attributes && attributes->size >= sizeof *attributes && attributes->message
                   ? attributes->message_type
                   : 0;
    if (type == MESSAGE_WIDE)
        narrow(attributes->message, &name);
    else if (type == MESSAGE_TEXT || type == MESSAGE_REGISTERED)
        strncat(name.text, attributes->message, LONGEST_NAME);
    ranges_note(action, domain ? domain : "", name.text, id);
}

static uint64_t start_in(const char *domain, const struct attributes *attributes)
{
    static _Atomic uint64_t last_id;
    uint64_t id = ++last_id;
    begin(TRACE_RANGE_START, domain, attributes, id);
    return id;
}

static void end_in(const char *domain, uint64_t id)
{
    ranges_note(TRACE_RANGE_END, domain ? domain : "", "", id);
}

static int push_in(const char *domain, const struct attributes *attributes)
{
    begin(TRACE_RANGE_PUSH, domain, attributes, 0);
    return NO_TRACKING;
}

static int pop_in(const char *domain)
{
    ranges_note(TRACE_RANGE_POP, domain ? domain : "", "", 0);
    return NO_TRACKING;
}

#define NAMED(type, text)                                                                                    \
    &(struct attributes)                                                                                     \
    {                                                                                                        \
        .size = sizeof(struct attributes), .message_type = (type), .message = (text)                         \
    }

/* clang-format off */
static uint64_t start(const struct attributes *attributes) { return start_in(NULL, attributes); }
static uint64_t start_text(const char *text) { return start(NAMED(MESSAGE_TEXT, text)); }
static uint64_t start_wide(const wchar_t *text) { return start(NAMED(MESSAGE_WIDE, text)); }
static void end(uint64_t id) { end_in(NULL, id); }
static int push(const struct attributes *attributes) { return push_in(NULL, attributes); }
static int push_text(const char *text) { return push(NAMED(MESSAGE_TEXT, text)); }
static int push_wide(const wchar_t *text) { return push(NAMED(MESSAGE_WIDE, text)); }
static int pop(void) { return pop_in(NULL); }
static const char *intern_wide(const wchar_t *text) { return intern(narrow(text, &(struct name){""})); }
static const char *register_text(const char *domain, const char *text) { return intern(text); }
static const char *register_wide(const char *domain, const wchar_t *text) { return intern_wide(text); }
/* clang-format on */

static void fill(const struct callbacks *callbacks, int module, void *const *functions, unsigned count)
{
    void ***table;
    unsigned last;
    if (!callbacks->get_table(module, &table, &last))
        return;
    for (unsigned i = 0; i < count && i <= last; i++) {
        if (functions[i] && table[i])
            *table[i] = functions[i];
    }
}

int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id));

/* Returns whether we take part. NVTX makes the functions that are left out do nothing. */
EXPORTED int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id))
{
    const struct callbacks *callbacks = get_export_table(TABLE_CALLBACKS);
    if (!callbacks || settings_disabled())
        return false;
    process_count_forks();
    void *const core[] = {[4] = start, start_text, start_wide, end, push, push_text, push_wide, pop};
    void *const domains[] = {
        [2] = start_in, end_in, push_in, pop_in, [10] = register_text, register_wide, intern, intern_wide};
    fill(callbacks, MODULE_CORE, core, COUNT_OF(core));
    fill(callbacks, MODULE_DOMAINS, domains, COUNT_OF(domains));
    return true;
}
