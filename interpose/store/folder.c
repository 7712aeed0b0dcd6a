#include "store/folder.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/process.h"
#include "base/sandbox.h"
#include "base/settings.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool stays_removed;

void folder_stay_removed(void)
{
    stays_removed = true;
}

static bool is_private(const struct stat *status)
{
    return (status->st_uid == geteuid() || status->st_uid == 0) && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static bool is_named_as_shared(void)
{
    struct span rest = span_of_text(settings.shared_dirs), name;
    struct stat own, shared;
    FILES_PATH(path);
    if (!rest.size || stat(settings.cache_dir, &own) != 0)
        return false;
    while (span_split(&rest, ":", &name)) {
        if (files_path(path, "%.*s", (int)name.size, name.data) && stat(path, &shared) == 0 &&
            shared.st_dev == own.st_dev && shared.st_ino == own.st_ino)
            return true;
    }
    return false;
}

bool folder_trusts(const struct stat *file)
{
    return is_private(file) || is_named_as_shared();
}

void folder_explain_unsafe(struct buffer *cause, struct buffer *remedy)
{
    struct stat status = {0};
    stat(settings.cache_dir, &status);
    if (status.st_uid == geteuid() || status.st_uid == 0) {
        buffer_printf(cause, "other users can write to it");
        buffer_printf(remedy, "Make it yours alone (chmod go-w)");
    } else {
        buffer_printf(cause, "it belongs to user %u, and this process runs as user %u", status.st_uid,
                      geteuid());
        buffer_printf(remedy, "Run as its owner (docker run --user %u), take it over (chown -R %u)",
                      status.st_uid, geteuid());
    }
    buffer_printf(remedy, ", or name it in CLSHIM_SHARED_DIRS too if you trust all who can write to it.");
}

static void warn_of_unsafe_folder(void)
{
    struct buffer cause = {0}, remedy = {0};
    folder_explain_unsafe(&cause, &remedy);
    if (!cause.failed && !remedy.failed)
        log_warning("not using the cache %s: %s. %s", settings.cache_dir, cause.data, remedy.data);
    buffer_free(&cause);
    buffer_free(&remedy);
}

enum folder_state folder_check(void)
{
    static atomic_bool warned;
    struct stat status;
    if (!settings.cache_dir)
        return FOLDER_UNSET;
    if (stat(settings.cache_dir, &status) != 0 || !S_ISDIR(status.st_mode))
        return FOLDER_MISSING;
    if (folder_trusts(&status))
        return FOLDER_USABLE;
    if (!atomic_exchange(&warned, true))
        warn_of_unsafe_folder();
    return FOLDER_UNSAFE;
}

bool folder_path(char path[PATH_MAX], const char *name)
{
    errno = ENOENT;
    return settings.cache_dir && files_path(path, "%s/%s", settings.cache_dir, name);
}

/* The folder itself is the gate, so one chmod opens a cache to readers. In a shared one the umask decides. */
static mode_t inner_mode(mode_t mode)
{
    return is_named_as_shared() ? mode : mode & ~(mode_t)(S_IWGRP | S_IWOTH);
}

/* Root may run with a user's HOME. A ~/.cache that only root can enter would break that user's other
 * programs, so each new folder above the cache goes to the owner of the folder that holds it. */
static void make_folders_above_as_root(void)
{
    FILES_PATH(path);
    struct stat above = {0};
    if (!files_path(path, "%s", settings.cache_dir))
        return;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        int fd = stat(path, &above) != 0 && above.st_uid != 0 && mkdir(path, 0700) == 0
                     ? open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                     : -1;
        if (fd >= 0 && (!sandbox_allows_extras() || fchown(fd, above.st_uid, above.st_gid) != 0))
            log_note("store: cannot give %s to the owner of the folder above it: %m", path);
        if (fd >= 0)
            close(fd);
        *slash = '/';
    }
}

static void note_content(const char *path, const char *name, void *found)
{
    *(bool *)found |= strcmp(name, "lost+found") != 0;
}

/* Backup tools skip a tagged folder, so one that may hold files of the user's gets no tag. */
static void tag_as_cache(void)
{
    FILES_PATH(path);
    struct stat status;
    bool may_hold_others = false;
    if (!folder_path(path, "CACHEDIR.TAG") || access(path, F_OK) == 0)
        return;
    if (settings_variable("CLSHIM_CACHE_DIR").size)
        files_each(settings.cache_dir, note_content, &may_hold_others);
    int fd = may_hold_others ? -1 : files_open(path, O_WRONLY | O_CREAT | O_EXCL, inner_mode(0666), &status);
    if (fd < 0)
        return;
    if (!files_write(
            fd, 0,
            span_of_text("Signature: 8a477f597d28d172789f06886806bc55\n"
                         "# clshim keeps compiled OpenCL programs here, and can make them again.\n")))
        unlink(path);
    close(fd);
}

static bool make_folders_for(const char *path)
{
    FILES_PATH(inside);
    if (stays_removed && folder_check() != FOLDER_USABLE)
        return false;
    if (geteuid() == 0)
        make_folders_above_as_root();
    if (!folder_path(inside, "") || !files_make_parents(inside, 0700) || folder_check() != FOLDER_USABLE)
        return false;
    tag_as_cache();
    return files_make_parents(path, inner_mode(0777));
}

int folder_open(const char *name, int flags, struct stat *status)
{
    FILES_PATH(path);
    errno = EACCES;
    if (folder_check() == FOLDER_UNSAFE || !folder_path(path, name))
        return -1;
    flags |= O_CREAT | O_NOFOLLOW;
    int fd = files_open(path, flags, inner_mode(0666), status);
    if (fd < 0 && errno == ENOENT && make_folders_for(path))
        fd = files_open(path, flags, inner_mode(0666), status);
    return fd;
}

bool folder_read(const char *name, size_t limit, struct buffer *out)
{
    FILES_PATH(path);
    struct stat status;
    int fd = folder_path(path, name) ? files_open(path, O_RDONLY, 0, &status) : -1;
    if (fd < 0)
        return false;
    bool done = folder_trusts(&status) && (size_t)status.st_size <= limit &&
                files_read_rest(fd, (size_t)status.st_size, out);
    close(fd);
    return done;
}

/* Leaves its path in `path`. No fsync: after a power cut the checksum tells. */
static bool write_temporary(char path[PATH_MAX], struct span content)
{
    char name[32];
    struct stat status;
    snprintf(name, sizeof name, "tmp/%016" PRIx64, process_random());
    int fd = folder_path(path, name) ? folder_open(name, O_WRONLY | O_EXCL, &status) : -1;
    if (fd < 0)
        return false;
    bool done = files_write(fd, 0, content);
    /* NFS may report a full disk only now. */
    done = close(fd) == 0 && done;
    KEEP_ERRNO;
    if (!done)
        unlink(path);
    return done;
}

bool folder_write(const char *name, struct span content)
{
    FILES_PATH(from);
    FILES_PATH(to);
    if (!folder_path(to, name) || !write_temporary(from, content))
        return false;
    bool done = rename(from, to) == 0 ||
                ((errno == EISDIR ? rmdir(to) == 0 : make_folders_for(to)) && rename(from, to) == 0);
    KEEP_ERRNO;
    if (!done)
        unlink(from);
    return done;
}

bool folder_takes_files(void)
{
    static char zeros[1 << 20];
    FILES_PATH(path);
    if (!write_temporary(path, span_of(zeros, sizeof zeros)))
        return false;
    unlink(path);
    return true;
}

struct sweep {
    uint64_t before;
    size_t removed;
};

/* The cache may have been pointed at a folder with files of the user's. Ours end in a long hexadecimal
 * number. */
static bool is_our_name(const char *name)
{
    const char *dash = strrchr(name, '-'), *number = dash ? dash + 1 : name;
    size_t digits = strspn(number, "0123456789abcdef");
    return !number[digits] && (digits == 16 || digits == 32);
}

static void sweep_file(const char *path, const char *name, void *context)
{
    struct sweep *sweep = context;
    struct stat status;
    if (is_our_name(name) && lstat(path, &status) == 0 &&
        clock_from_timespec(status.st_mtim) <= sweep->before)
        sweep->removed += unlink(path) == 0;
}

size_t folder_sweep(const char *name, uint64_t age)
{
    FILES_PATH(path);
    struct sweep sweep = {.before = age ? clock_wall() - age : UINT64_MAX};
    if (folder_path(path, name))
        files_each(path, sweep_file, &sweep);
    return sweep.removed;
}

bool folder_lock(int fd, uint64_t patience)
{
    uint64_t deadline = clock_now() + patience, pause = 100 * MICROSECOND;
    while (fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0) {
        if (errno != EAGAIN && errno != EACCES && errno != EINTR)
            return false;
        if (clock_now() >= deadline) {
            errno = EAGAIN;
            return false;
        }
        clock_sleep(pause);
        pause += pause < 10 * MILLISECOND ? pause / 2 : 0;
    }
    return true;
}

void folder_unlock_and_close(int fd)
{
    fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    close(fd);
}
