#include "jobs/outbox.h"

#include "base/settings.h"
#include "store/folder.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define WAITING "uploads"
#define SENT "uploaded"
#define SENT_LIFETIME (24 * 3600 * SECOND)
#define LONGEST_PAUSE (256 * SECOND)
#define KEY_FILE_MAX_SIZE ((size_t)1 << 20)

static struct digest id;

static void find_id(void)
{
    struct buffer url = {0}, secret = {0};
    settings_show_remote(&url);
    /* Enough bits to tell secrets apart, and too few to give one away. */
    uint32_t secret_hash = 0;
    if (files_read(settings.remote_key_file, KEY_FILE_MAX_SIZE, &secret)) {
        secret_hash = (uint32_t)digest_short(secret.data, secret.size);
        explicit_bzero(secret.data, secret.size);
    }
    const struct span parts[] = {buffer_span(&url), span_of(&secret_hash, sizeof secret_hash),
                                 settings_variable("AWS_ENDPOINT_URL_S3"),
                                 settings_variable("AWS_ENDPOINT_URL")};
    id = digest_of_pieces(parts, COUNT_OF(parts));
    buffer_free(&url);
    buffer_free(&secret);
}

struct digest outbox_id(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_id);
    return id;
}

bool outbox_is_on(void)
{
    return settings.remote && settings.remote_key_file && !settings.remote_readonly && settings.cache_dir &&
           settings.cache != CACHE_READONLY;
}

/* FOLDER/ID-KEY, or without a key FOLDER/ID, which has a byte for each retry that failed in a row. */
static bool path_of(char *path, const char *folder, const struct digest *key)
{
    return outbox_is_on() &&
           files_path(path, "%s/%s/%.16s%s%s", settings.cache_dir, folder, digest_text(outbox_id()).text,
                      key ? "-" : "", key ? digest_text(*key).text : "");
}

static void write_file(const char *folder, const struct digest *key)
{
    FILES_PATH(path);
    struct stat status;
    if (!path_of(path, folder, key))
        return;
    int fd = folder_open(path + strlen(settings.cache_dir) + 1, O_WRONLY | (key ? O_TRUNC : 0), &status);
    if (fd >= 0 && !key)
        files_write(fd, status.st_size, span_of_text("."));
    if (fd >= 0)
        close(fd);
}

static void remove_file(const char *folder, const struct digest *key)
{
    FILES_PATH(path);
    if (path_of(path, folder, key))
        unlink(path);
}

/* UINT64_MAX if there is no such file. */
static uint64_t age_of(const char *folder, const struct digest *key, struct stat *status)
{
    FILES_PATH(path);
    if (!path_of(path, folder, key) || stat(path, status) != 0)
        return UINT64_MAX;
    /* A file server's clock may be ahead of ours. */
    uint64_t now = clock_wall(), written = clock_from_timespec(status->st_mtim);
    return now > written ? now - written : written - now;
}

void outbox_add(struct digest key)
{
    write_file(WAITING, &key);
}

void outbox_remove(struct digest key)
{
    remove_file(WAITING, &key);
}

static void list_key(const char *path, const char *name, void *keys)
{
    struct digest key;
    if (strncmp(name, digest_text(outbox_id()).text, 16) == 0 && name[16] && digest_parse(name + 17, &key))
        buffer_add(keys, &key, sizeof key);
}

void outbox_list(struct buffer *keys)
{
    FILES_PATH(path);
    if (outbox_is_on() && folder_path(path, WAITING))
        files_each(path, list_key, keys);
}

size_t outbox_count(void)
{
    struct buffer keys = {0};
    outbox_list(&keys);
    size_t count = keys.size / sizeof(struct digest);
    buffer_free(&keys);
    return count;
}

void outbox_note_sent(struct digest key)
{
    write_file(SENT, &key);
    outbox_remove(key);
}

bool outbox_was_sent(struct digest key)
{
    struct stat status;
    return age_of(SENT, &key, &status) < SENT_LIFETIME;
}

void outbox_note_retry(bool succeeded)
{
    (succeeded ? remove_file : write_file)(WAITING, NULL);
}

/* The first two failures bring no pause, so that the run after a short outage uploads at once. */
bool outbox_is_paused(void)
{
    struct stat status = {0};
    uint64_t age = age_of(WAITING, NULL, &status);
    return status.st_size > 2 && age < LONGEST_PAUSE &&
           (status.st_size > 10 || age < SECOND << (status.st_size - 2));
}
