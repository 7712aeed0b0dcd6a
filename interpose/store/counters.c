#include "store/counters.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/settings.h"
#include "store/folder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FIRST_LINE "clshim-counters 1\n"
#define FILE_MAX_SIZE 8192
/* Few enough that the files soon exist, enough that a process finds one unlocked. */
#define FILES 16

static struct lock lock;
static struct counters unwritten;

static void add_to(struct counters *counters, struct span name, uint64_t amount)
{
    size_t i = 0;
    while (i < counters->count && !span_is(name, counters->items[i].name))
        i++;
    if (i == COUNTERS_MAX || name.size >= COUNTER_NAME_SIZE)
        return;
    if (i == counters->count) {
        counters->items[counters->count++] = (struct counter){0};
        memcpy(counters->items[i].name, name.data, name.size);
    }
    counters->items[i].value += amount;
}

static void add_all(struct counters *to, const struct counters *from)
{
    for (size_t i = 0; i < from->count; i++)
        add_to(to, span_of_text(from->items[i].name), from->items[i].value);
}

static void add_file(struct counters *counters, int fd)
{
    struct buffer text = {0};
    if (files_read_rest(fd, FILE_MAX_SIZE, &text) && span_starts_with(buffer_span(&text), FIRST_LINE)) {
        struct span rest = span_of_text(text.data + strlen(FIRST_LINE)), line, name;
        while (span_split(&rest, "\n", &line)) {
            if (span_split(&line, " ", &name) && line.size)
                add_to(counters, name, strtoull(line.data, NULL, 10));
        }
    }
    buffer_free(&text);
}

static bool write_file(const struct counters *counters, int fd)
{
    struct buffer text = {0};
    buffer_printf(&text, FIRST_LINE);
    for (size_t i = 0; i < counters->count; i++)
        buffer_printf(&text, "%s %" PRIu64 "\n", counters->items[i].name, counters->items[i].value);
    /* Numbers only grow, so the text is shorter than the file only after damage. */
    bool done = !text.failed && files_write(fd, 0, buffer_span(&text)) &&
                (lseek(fd, 0, SEEK_END) == (off_t)text.size || ftruncate(fd, (off_t)text.size) == 0);
    buffer_free(&text);
    return done;
}

void counters_add(const char *name, uint64_t amount)
{
    if (!amount)
        return;
    lock_take(&lock);
    add_to(&unwritten, span_of_text(name), amount);
    lock_drop(&lock);
}

void counters_forget(void)
{
    unwritten.count = 0;
}

static bool add_to_a_free_file(const struct counters *amounts, struct counters *totals)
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
        add_file(totals, fd);
        add_all(totals, amounts);
        bool done = write_file(totals, fd);
        folder_unlock_and_close(fd);
        return done;
    }
    return false;
}

/* With the cache off, only the pool has something to say that is worth a new folder. */
static bool may_write(const struct counters *amounts)
{
    enum folder_state state = folder_check();
    bool creates = settings.cache == CACHE_OFF ? counters_value(amounts, "kernels_recycled") > 0
                                               : settings.cache != CACHE_READONLY;
    return state == FOLDER_USABLE || (state == FOLDER_MISSING && creates);
}

void counters_flush(void)
{
    /* Too large for a small stack. */
    struct counters *amounts = calloc(2, sizeof *amounts);
    if (!amounts)
        return;
    lock_take(&lock);
    add_all(amounts, &unwritten);
    unwritten.count = 0;
    lock_drop(&lock);
    if (amounts->count && may_write(amounts) && !add_to_a_free_file(amounts, amounts + 1)) {
        lock_take(&lock);
        add_all(&unwritten, amounts);
        lock_drop(&lock);
    }
    free(amounts);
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
    totals->count = 0;
    if (folder_path(path, "counters"))
        files_each(path, read_file, &reading);
    return !reading.failed;
}

uint64_t counters_value(const struct counters *totals, const char *name)
{
    for (size_t i = 0; i < totals->count; i++) {
        if (strcmp(totals->items[i].name, name) == 0)
            return totals->items[i].value;
    }
    return 0;
}
