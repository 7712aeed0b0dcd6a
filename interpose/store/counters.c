#include "store/counters.h"

#include "base/clock.h"
#include "base/settings.h"
#include "store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FIRST_LINE "clshim-counters 1\n"
#define FILE_MAX_SIZE 8192
#define OTHERS_MAX_SIZE 6144
#define NAME_MAX_SIZE 80
/* Few enough that the files soon exist, enough that a process finds one unlocked. */
#define FILES 16

_Static_assert((int)COUNTER_COMPILED == (int)OUTCOME_COUNT, "each outcome has its counter");

static _Atomic uint64_t unwritten[COUNTER_COUNT];
static _Atomic uint64_t counted[COUNTER_COUNT];
static struct counters_run *run;

const char *counters_name(enum counter counter)
{
    static const char names[COUNTER_BYPASSES_FOR][20] = {
        "hits",     "misses",           "bypasses",         "errors",      "compiled",     "remote_hits",
        "saved_ns", "kernels_recycled", "buffers_recycled", "built_ahead", "ahead_unused", "own_binaries"};
    return names[counter];
}

/* COUNTER_BYPASSES_FOR, which counts nothing itself, for a name that this version does not know. */
static enum counter counter_named(struct span name)
{
    size_t prefix = strlen(COUNTER_BYPASS_PREFIX);
    if (span_starts_with(name, COUNTER_BYPASS_PREFIX))
        return COUNTER_BYPASSES_FOR + reason_named(span_of(name.data + prefix, name.size - prefix));
    enum counter counter = 0;
    while (counter < COUNTER_BYPASSES_FOR && !span_is(name, counters_name(counter)))
        counter++;
    return counter;
}

static void add_file(struct counters *counters, int fd)
{
    struct buffer text = {0};
    if (files_read_rest(fd, FILE_MAX_SIZE, &text) && span_starts_with(buffer_span(&text), FIRST_LINE)) {
        struct span rest = span_of_text(text.data + strlen(FIRST_LINE)), line, name;
        while (span_split(&rest, "\n", &line)) {
            if (!span_split(&line, " ", &name) || !line.size)
                continue;
            uint64_t value = strtoull(line.data, NULL, 10);
            enum counter counter = counter_named(name);
            if (counter == COUNTER_BYPASSES_FOR)
                buffer_printf(&counters->others, "%.*s %" PRIu64 "\n", (int)name.size, name.data, value);
            else
                counters->values[counter] += value;
        }
    }
    buffer_free(&text);
}

static bool write_file(const struct counters *counters, int fd)
{
    struct buffer text = {0};
    buffer_printf(&text, FIRST_LINE);
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        bool plain = counter < COUNTER_BYPASSES_FOR;
        if (counters->values[counter])
            buffer_printf(&text, "%s%s %" PRIu64 "\n", plain ? counters_name(counter) : COUNTER_BYPASS_PREFIX,
                          plain ? "" : reason_row(counter - COUNTER_BYPASSES_FOR)->name,
                          counters->values[counter]);
    }
    buffer_add_span(&text, buffer_span(&counters->others));
    /* The text is seldom shorter than the file. */
    bool done = !text.failed && !counters->others.failed && files_write(fd, 0, buffer_span(&text)) &&
                (lseek(fd, 0, SEEK_END) == (off_t)text.size || ftruncate(fd, (off_t)text.size) == 0);
    buffer_free(&text);
    return done;
}

void counters_join_run(void)
{
    struct stat status;
    int fd = settings.run_file ? files_open(settings.run_file, O_RDWR | O_NOFOLLOW, 0, &status) : -1;
    if (fd < 0)
        return;
    uint64_t magic;
    bool ours = status.st_size == sizeof *run && read(fd, &magic, sizeof magic) == sizeof magic &&
                magic == COUNTERS_RUN_MAGIC;
    void *mapped = ours ? mmap(NULL, sizeof *run, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : MAP_FAILED;
    run = mapped == MAP_FAILED ? NULL : mapped;
    close(fd);
}

void counters_add(enum counter counter, uint64_t amount)
{
    if (!amount)
        return;
    unwritten[counter] += amount;
    counted[counter] += amount;
    if (run)
        run->values[counter] += amount;
}

/* The files' numbers wrap around, so their sum is right whichever file this lands in. */
void counters_take_back(enum counter counter)
{
    unwritten[counter]--;
    uint64_t count = run ? run->values[counter] : 0;
    while (count && !atomic_compare_exchange_weak(&run->values[counter], &count, count - 1))
        continue;
}

void counters_add_build(enum outcome outcome, enum reason reason)
{
    bool is_own_binary = outcome == OUTCOME_BYPASS && reason == REASON_NO_SOURCE;
    counters_add(is_own_binary ? COUNTER_OWN_BINARIES : (enum counter)outcome, 1);
    if (outcome == OUTCOME_BYPASS && reason && !is_own_binary)
        counters_add(COUNTER_BYPASSES_FOR + reason, 1);
}

void counters_forget(void)
{
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        unwritten[counter] = counted[counter] = 0;
}

uint64_t counters_of_process(enum counter counter)
{
    return counted[counter];
}

/* An application that is new when the file is nearly full counts only in the total. */
static void add_to_application(struct buffer *others, uint64_t saved)
{
    struct buffer name = {0}, lines = {0};
    buffer_printf(&name, COUNTER_SAVED_PREFIX);
    for (const char *at = program_invocation_short_name; *at && name.size < NAME_MAX_SIZE; at++) {
        unsigned char byte = (unsigned char)*at;
        if (byte > ' ' && byte <= '~' && byte != '%')
            buffer_add(&name, at, 1);
        else
            buffer_printf(&name, "%%%02X", byte);
    }
    buffer_printf(&name, " ");
    for (struct span rest = buffer_span(others), line; !name.failed && span_split(&rest, "\n", &line);) {
        if (span_starts_with(line, name.data))
            saved += strtoull(line.data + name.size, NULL, 10);
        else
            buffer_printf(&lines, "%.*s\n", (int)line.size, line.data);
    }
    if (!name.failed)
        buffer_printf(&lines, "%s%" PRIu64 "\n", name.data, saved);
    if (!name.failed && !lines.failed && lines.size < OTHERS_MAX_SIZE) {
        buffer_truncate(others, 0);
        buffer_add_span(others, buffer_span(&lines));
    }
    buffer_free(&name);
    buffer_free(&lines);
}

static bool add_to_a_free_file(const struct counters *amounts)
{
    for (int i = 0; i < FILES; i++) {
        char name[32];
        struct stat status;
        snprintf(name, sizeof name, "counters/%x", i);
        int fd = folder_open(name, O_RDWR, &status);
        if (fd < 0 && errno != EACCES)
            return false;
        if (fd < 0)
            continue;
        /* A file system without locks gets its counts all the same. */
        if (!folder_lock(fd, 0) && errno == EAGAIN) {
            close(fd);
            continue;
        }
        struct counters totals = *amounts;
        add_file(&totals, fd);
        if (amounts->values[COUNTER_SAVED_NS])
            add_to_application(&totals.others, amounts->values[COUNTER_SAVED_NS]);
        bool done = write_file(&totals, fd);
        buffer_free(&totals.others);
        folder_unlock_and_close(fd);
        return done;
    }
    return false;
}

/* With the cache off, only the pool has something to say that is worth a new folder. */
static bool may_write(const struct counters *amounts)
{
    enum folder_state state = folder_check();
    bool creates = settings.cache == CACHE_OFF ? amounts->values[COUNTER_KERNELS_RECYCLED] > 0
                                               : settings.cache != CACHE_READONLY;
    return state == FOLDER_USABLE || (state == FOLDER_MISSING && creates);
}

void counters_flush(void)
{
    struct counters amounts = {0};
    bool any = false;
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        amounts.values[counter] = unwritten[counter] ? atomic_exchange(&unwritten[counter], 0) : 0;
        any |= amounts.values[counter] > 0;
    }
    if (!any || !may_write(&amounts) || add_to_a_free_file(&amounts))
        return;
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        unwritten[counter] += amounts.values[counter];
}

struct reading {
    struct counters *totals;
    bool zero;
    bool failed;
};

static void read_file(const char *path, const char *name, void *context)
{
    struct reading *reading = context;
    struct stat status;
    int fd = files_open(path, reading->zero ? O_RDWR : O_RDONLY, 0, &status);
    if (fd < 0) {
        reading->failed = true;
        return;
    }
    if (reading->zero)
        folder_lock(fd, SECOND);
    add_file(reading->totals, fd);
    reading->failed |= reading->zero && ftruncate(fd, 0) != 0;
    folder_unlock_and_close(fd);
}

bool counters_read(struct counters *totals, bool zero)
{
    FILES_PATH(path);
    struct reading reading = {.totals = totals, .zero = zero};
    *totals = (struct counters){0};
    if (folder_path(path, "counters"))
        files_each(path, read_file, &reading);
    /* A guess was taken that had been counted before the last reset. */
    if ((int64_t)totals->values[COUNTER_AHEAD_UNUSED] < 0)
        totals->values[COUNTER_AHEAD_UNUSED] = 0;
    return !reading.failed;
}
