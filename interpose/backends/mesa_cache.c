#include "backends/mesa_cache.h"

#include "base/clock.h"
#include "base/files.h"
#include "driver/own_cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* Of the 256 folders on the first level. Some 400 files fill that many. */
#define MOST_FOLDERS_WHEN_NEW 200
#define MOST_RECORDS_WHEN_NEW 400
#define MAX_DATABASE_SIZE ((size_t)64 << 20)
#define LOCK_TRIES 50

/* Mesa fills the database's first part before any other. Each of its two files begins with a head. */
#define RECORDS "part0/mesa_cache.db"
#define INDEX "part0/mesa_cache.idx"
#define RECORD_PREFIX "database/"

struct __attribute__((packed)) head {
    char magic_and_version[12];
    uint64_t id; /* the same in both files */
};

struct __attribute__((packed)) record {
    uint64_t hash; /* the start of the key */
    char rest_of_key[12];
    uint32_t checksum;
    uint32_t size; /* of the data that follows */
};

struct __attribute__((packed)) index_row {
    uint64_t hash;
    uint32_t size;
    uint64_t used;
    uint64_t offset;
};

static bool is_head(struct span file)
{
    return file.size >= sizeof(struct head) && memcmp(file.data, "MESA_DB\0\1\0\0\0", 12) == 0;
}

bool mesa_cache_find(struct mesa_cache *cache, const struct quirks *quirks)
{
    cache->quirks = quirks;
    if (!own_cache_name(quirks, cache->top))
        return false;
    cache->is_database = access(cache->top, F_OK) != 0;
    size_t length = strlen(cache->top);
    return !cache->is_database ||
           (snprintf(cache->top + length, PATH_MAX - length, "_db") > 0 && access(cache->top, F_OK) == 0);
}

static uint64_t size_of(const struct mesa_cache *cache, const char *name)
{
    struct stat status;
    FILES_PATH(path);
    return files_path(path, "%s/%s", cache->top, name) && stat(path, &status) == 0 ? status.st_size : 0;
}

static void count_one(const char *path, void *count)
{
    ++*(size_t *)count;
}

bool mesa_cache_is_new(const struct mesa_cache *cache)
{
    size_t count = 0;
    if (cache->is_database)
        return size_of(cache, INDEX) <= MOST_RECORDS_WHEN_NEW * sizeof(struct index_row);
    own_cache_each(cache->top, 1, count_one, &count);
    return count <= MOST_FOLDERS_WHEN_NEW;
}

struct listing {
    const struct mesa_cache *cache;
    void (*visit)(struct mesa_item item, void *context);
    void *context;
    uint64_t bytes;
};

static void list_file(const char *path, void *argument)
{
    struct listing *listing = argument;
    struct span name = span_of_text(path + strlen(listing->cache->top) + 1);
    struct stat status;
    bool is_whole = !quirks_match_any("*.tmp", name);
    listing->bytes += lstat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
    name.size = is_whole ? name.size : strcspn(name.data, ".");
    listing->visit((struct mesa_item){name, .is_whole = is_whole}, listing->context);
}

static void list_records(struct listing *listing)
{
    struct buffer file = {0};
    FILES_PATH(path);
    if (files_path(path, "%s/" RECORDS, listing->cache->top))
        files_read(path, MAX_DATABASE_SIZE, &file);
    listing->bytes = file.size + size_of(listing->cache, INDEX);
    struct record record;
    for (size_t at = sizeof(struct head); is_head(buffer_span(&file)) && at + sizeof record <= file.size;
         at += sizeof record + record.size) {
        char name[32];
        memcpy(&record, file.data + at, sizeof record);
        snprintf(name, sizeof name, RECORD_PREFIX "%016llx", (unsigned long long)record.hash);
        bool is_whole = record.size <= file.size - at - sizeof record;
        listing->visit((struct mesa_item){span_of_text(name),
                                          span_of(file.data + at, is_whole ? sizeof record + record.size : 0),
                                          is_whole},
                       listing->context);
    }
    buffer_free(&file);
}

uint64_t mesa_cache_each(const struct mesa_cache *cache, void (*visit)(struct mesa_item item, void *context),
                         void *context)
{
    struct listing listing = {cache, visit, .context = context};
    if (cache->is_database)
        list_records(&listing);
    else
        own_cache_each(cache->top, 2, list_file, &listing);
    return listing.bytes;
}

/* Mesa holds this lock on both files for a moment at a time, and takes it on the records first. */
static int open_locked(const struct mesa_cache *cache, const char *name, struct stat *status)
{
    FILES_PATH(path);
    int fd = files_path(path, "%s/%s", cache->top, name) ? files_open(path, O_RDWR, 0, status) : -1;
    for (int tries = 0; fd >= 0 && tries < LOCK_TRIES; tries++, clock_sleep(MILLISECOND)) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, status) == 0)
            return fd;
    }
    if (fd >= 0)
        close(fd);
    return -1;
}

static void close_locked(int fd)
{
    if (fd < 0)
        return;
    flock(fd, LOCK_UN);
    close(fd);
}

static bool index_lacks(struct span index, uint64_t hash)
{
    size_t at = sizeof(struct head);
    while (at + sizeof(struct index_row) <= index.size && memcmp(index.data + at, &hash, sizeof hash) != 0)
        at += sizeof(struct index_row);
    return is_head(index) && at == index.size;
}

/* As Mesa does: the record first, and then the row that makes it count. */
static uint64_t add_record(const struct mesa_cache *cache, struct span content)
{
    struct record record;
    struct stat records_status, index_status;
    struct buffer index = {0};
    if (content.size < sizeof record || !mesa_cache_is_new(cache))
        return 0;
    memcpy(&record, content.data, sizeof record);
    int records_fd = open_locked(cache, RECORDS, &records_status);
    int index_fd = records_fd >= 0 ? open_locked(cache, INDEX, &index_status) : -1;
    bool added = index_fd >= 0 && files_read_rest(index_fd, (size_t)index_status.st_size, &index) &&
                 index_lacks(buffer_span(&index), record.hash) &&
                 record.size == content.size - sizeof record &&
                 files_write(records_fd, records_status.st_size, content) &&
                 files_write(index_fd, index_status.st_size,
                             span_of(&(struct index_row){record.hash, record.size, clock_now(),
                                                         (uint64_t)records_status.st_size},
                                     sizeof(struct index_row)));
    close_locked(index_fd);
    close_locked(records_fd);
    buffer_free(&index);
    return added ? content.size + sizeof(struct index_row) : 0;
}

uint64_t mesa_cache_add(const struct mesa_cache *cache, struct span name, struct span content)
{
    FILES_PATH(path);
    if (span_starts_with(name, RECORD_PREFIX) != cache->is_database)
        return 0;
    if (cache->is_database)
        return add_record(cache, content);
    return files_path(path, "%s/%.*s", cache->top, (int)name.size, name.data) && access(path, F_OK) != 0 &&
                   own_cache_add(cache->quirks, cache->top, name, content)
               ? content.size
               : 0;
}
