#include "recipe/fingerprint.h"

#include "base/clock.h"
#include "base/settings.h"
#include "store/entry.h"
#include "store/folder.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Part of every key. A file's hash is that of its chunks' hashes, so that threads can share the work. */
#define CHUNK ((size_t)256 << 10)
#define CHUNKS_PER_THREAD 64
#define MAX_HELPERS 3
#define WORTH_REMEMBERING (4 * CHUNK)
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

static bool hash_file(int fd, size_t size, struct digest *digest)
{
    struct work work = {.fd = fd, .size = size, .chunk_count = (size + CHUNK - 1) / CHUNK};
    work.digests = calloc(work.chunk_count + 1, sizeof *work.digests);
    if (!work.digests)
        return false;
    pthread_t helpers[MAX_HELPERS];
    size_t count = 0;
    /* The application's signals must not land on our threads. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (count < MAX_HELPERS && count < work.chunk_count / CHUNKS_PER_THREAD &&
           pthread_create(&helpers[count], NULL, hash_chunks, &work) == 0)
        count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    hash_chunks(&work);
    while (count)
        pthread_join(helpers[--count], NULL);
    *digest = digest_of(span_of(work.digests, work.chunk_count * sizeof *work.digests));
    free(work.digests);
    return work.done == work.chunk_count;
}

bool fingerprint_file(int fd, const struct stat *status, struct digest *digest)
{
    size_t size = (size_t)status->st_size;
    if (size < WORTH_REMEMBERING)
        return hash_file(fd, size, digest);
    /* Unlike the modification time, the change time cannot be set back. */
    const uint64_t facts[] = {status->st_ino, size, clock_from_timespec(status->st_mtim),
                              clock_from_timespec(status->st_ctim)};
    struct digest file = digest_of(span_of(facts, sizeof facts));
    char name[64];
    snprintf(name, sizeof name, "drivers/file-%s", digest_text(file).text);

    struct buffer note = {0};
    bool known = folder_read(name, 4096, &note) && entry_check(buffer_span(&note), &file) == REASON_NONE;
    if (known) {
        *digest = fields_digest(entry_body(buffer_span(&note)), TAG_DIGEST);
    } else if (hash_file(fd, size, digest)) {
        known = true;
        buffer_truncate(&note, 0);
        entry_begin(&note);
        fields_add_digest(&note, TAG_DIGEST, *digest);
        if (settings.cache != CACHE_READONLY && entry_seal(&note, file))
            folder_write(name, buffer_span(&note));
    }
    buffer_free(&note);
    return known;
}
