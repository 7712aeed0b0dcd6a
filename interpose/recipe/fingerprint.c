#include "recipe/fingerprint.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/process.h"
#include "base/settings.h"
#include "store/entry.h"
#include "store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Part of every key. A file's hash is that of its chunks' hashes, so that threads can share the work. */
#define CHUNK ((size_t)256 << 10)
#define CHUNKS_PER_THREAD 64
#define MAX_HELPERS 3
#define WORTH_REMEMBERING (4 * CHUNK)
#define WORTH_A_THREAD ((size_t)32 << 20)
#define TAG_DIGEST 1

struct work {
    int fd;
    size_t size;
    size_t chunk_count;
    struct digest *digests;
    atomic_size_t taken;
    atomic_size_t done;
};

static void *hash_chunks(void *argument)
{
    struct work *work = argument;
    char *bytes = malloc(CHUNK);
    for (size_t chunk; bytes && (chunk = atomic_fetch_add(&work->taken, 1)) < work->chunk_count;) {
        size_t offset = chunk * CHUNK, size = work->size - offset < CHUNK ? work->size - offset : CHUNK;
        if (TEMP_FAILURE_RETRY(pread(work->fd, bytes, size, (off_t)offset)) != (ssize_t)size)
            break;
        work->digests[chunk] = digest_of(span_of(bytes, size));
        atomic_fetch_add(&work->done, 1);
    }
    free(bytes);
    return NULL;
}

/* The application's signals must not land on our threads. */
static bool start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

static bool hash_file(int fd, size_t size, size_t most_helpers, struct digest *digest)
{
    struct work work = {.fd = fd, .size = size, .chunk_count = (size + CHUNK - 1) / CHUNK};
    work.digests = calloc(work.chunk_count + 1, sizeof *work.digests);
    if (!work.digests)
        return false;
    pthread_t helpers[MAX_HELPERS];
    size_t count = 0;
    while (count < most_helpers && count < work.chunk_count / CHUNKS_PER_THREAD &&
           start_thread(&helpers[count], hash_chunks, &work))
        count++;
    hash_chunks(&work);
    while (count)
        pthread_join(helpers[--count], NULL);
    *digest = digest_of(span_of(work.digests, work.chunk_count * sizeof *work.digests));
    free(work.digests);
    return work.done == work.chunk_count;
}

/* Unlike the modification time, the change time cannot be set back. */
static struct digest facts_of(const struct stat *status)
{
    const uint64_t facts[] = {status->st_ino, (uint64_t)status->st_size, clock_from_timespec(status->st_mtim),
                              clock_from_timespec(status->st_ctim)};
    return digest_of(span_of(facts, sizeof facts));
}

/* False too if it is no longer the file that was listed. */
static bool hash_listed(const struct libraries_file *file, size_t helpers, struct digest *digest)
{
    struct stat status;
    errno = 0;
    int fd = files_open(file->path, O_RDONLY, 0, &status);
    bool hashed = fd >= 0 && hash_file(fd, (size_t)status.st_size, helpers, digest) &&
                  fstat(fd, &status) == 0 && digest_equal(facts_of(&status), facts_of(&file->status));
    KEEP_ERRNO;
    if (!hashed)
        log_note("driver: %s cannot be read", file->path);
    if (fd >= 0)
        close(fd);
    return hashed;
}

/* Bundled files go by their names. A folder lists them in any order, so their digests are added up. */
static void add_part(struct digest *whole, const struct libraries_file *file, struct digest part)
{
    if (file->kind == LIBRARIES_BUNDLED)
        part = digest_pair(digest_of(span_of_text(strrchr(file->path, '/'))), part);
    for (size_t i = 0; i < sizeof part.bytes; i++)
        whole->bytes[i] += part.bytes[i];
}

/* The content of one library, or of all the bundled files, under one note. */
static bool hash_group(const struct libraries_file *files, size_t count, size_t helpers,
                       struct digest *digest)
{
    struct digest facts = {{0}};
    size_t cost = 0;
    for (size_t i = 0; i < count; i++) {
        add_part(&facts, &files[i], facts_of(&files[i].status));
        cost += (size_t)files[i].status.st_size;
    }
    char name[64];
    snprintf(name, sizeof name, "drivers/file-%s", digest_text(facts).text);

    struct buffer note = {0};
    bool noteworthy = cost >= WORTH_REMEMBERING;
    bool noted = noteworthy && folder_read(name, 4096, &note) && !entry_check(buffer_span(&note), &facts);
    *digest = noted ? fields_digest(entry_body(buffer_span(&note)), TAG_DIGEST) : (struct digest){{0}};
    buffer_free(&note);
    if (noted)
        return true;
    for (size_t i = 0; i < count; i++) {
        struct digest content;
        if (!hash_listed(&files[i], helpers, &content))
            return false;
        add_part(digest, &files[i], content);
    }
    entry_begin(&note);
    fields_add_digest(&note, TAG_DIGEST, *digest);
    if (noteworthy && settings.cache != CACHE_READONLY && entry_seal(&note, facts))
        folder_write(name, buffer_span(&note));
    buffer_free(&note);
    return true;
}

static bool hash_list(const struct libraries *list, size_t helpers, struct digest *digest)
{
    *digest = (struct digest){{0}};
    for (size_t i = 0, count; i < list->count; i += count) {
        const struct libraries_file *file = &list->files[i];
        struct digest own = file->build_id;
        count = file->kind == LIBRARIES_BUNDLED ? list->count - i : 1;
        if (file->kind != LIBRARIES_MARKED && !hash_group(file, count, helpers, &own))
            return false;
        *digest = digest_pair(*digest, own);
    }
    return true;
}

bool fingerprint_driver(const struct libraries *list, struct digest *digest)
{
    return hash_list(list, MAX_HELPERS, digest);
}

struct draft {
    struct device_driver driver;
    pthread_t thread;
};

/* Without helpers, which would take processors from the compiler. */
static void *leave_notes(void *list)
{
    struct digest digest;
    hash_list(list, 0, &digest);
    return NULL;
}

struct device_driver *fingerprint_begin(const struct device *device)
{
    struct draft *draft = calloc(1, sizeof *draft);
    if (!draft)
        return NULL;
    struct libraries *list = &draft->driver.files;
    char detail[DRIVER_DETAIL_SIZE];
    bool listed = !device_list_files(device, list, detail);
    size_t cost = 0;
    for (size_t i = 0; listed && i < list->count; i++)
        cost += list->files[i].kind == LIBRARIES_MARKED ? 0 : (size_t)list->files[i].status.st_size;
    draft->driver.path = list->driver;
    if (cost >= WORTH_A_THREAD && start_thread(&draft->thread, leave_notes, list))
        return &draft->driver;
    libraries_free(list);
    free(draft);
    return NULL;
}

void fingerprint_end(struct device_driver *draft)
{
    pthread_join(((struct draft *)draft)->thread, NULL);
    libraries_free(&draft->files);
    free(draft);
}
