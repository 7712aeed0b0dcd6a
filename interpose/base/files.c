#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

char *files_new_path(void)
{
    return malloc(PATH_MAX);
}

void files_free_path(char **path)
{
    int error = errno;
    free(*path);
    errno = error;
}

bool files_path(char path[PATH_MAX], const char *format, ...)
{
    if (!path) {
        errno = ENOMEM;
        return false;
    }
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    if (length >= 0 && length < PATH_MAX)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

int files_open(const char *path, int flags, mode_t mode, struct stat *status)
{
    int fd = (int)TEMP_FAILURE_RETRY(open(path, flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, mode));
    if (fd < 0 || (fstat(fd, status) == 0 && S_ISREG(status->st_mode)))
        return fd;
    close(fd);
    errno = EINVAL;
    return -1;
}

bool files_read_rest(int fd, size_t size, struct buffer *out)
{
    size_t start = out->size, done = 0;
    char *room = buffer_extend(out, size);
    ssize_t got = room ? 1 : -1;
    while (got > 0 && done < size) {
        got = TEMP_FAILURE_RETRY(read(fd, room + done, size - done));
        done += got > 0 ? (size_t)got : 0;
    }
    buffer_truncate(out, start + done);
    return got >= 0;
}

bool files_read(const char *path, size_t limit, struct buffer *out)
{
    struct stat status;
    int fd = files_open(path, O_RDONLY, 0, &status);
    if (fd < 0)
        return false;
    errno = EFBIG;
    bool done = (size_t)status.st_size <= limit && files_read_rest(fd, (size_t)status.st_size, out);
    int error = errno;
    close(fd);
    errno = error;
    return done;
}

bool files_write(int fd, off_t offset, struct span content)
{
    /* Writing past the limit on file size would kill the application with SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)offset + content.size > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }
    for (size_t done = 0; done < content.size;) {
        ssize_t wrote =
            TEMP_FAILURE_RETRY(pwrite(fd, content.data + done, content.size - done, offset + (off_t)done));
        if (wrote <= 0)
            return false;
        done += (size_t)wrote;
    }
    return true;
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): the analyser does not know that FILES_PATH frees itself. */
bool files_make_parents(const char *path, mode_t mode)
{
    FILES_PATH(folder);
    if (!*path || !files_path(folder, "%s", path))
        return false;
    for (char *slash = strchr(folder + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (access(folder, F_OK) != 0 && mkdir(folder, mode) != 0 && errno != EEXIST)
            return false;
        *slash = '/';
    }
    return true;
}

bool files_each(const char *folder, void (*visit)(const char *path, const char *name, void *context),
                void *context)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    for (struct dirent *item; (item = readdir(listing));) {
        FILES_PATH(path);
        if (strcmp(item->d_name, ".") != 0 && strcmp(item->d_name, "..") != 0 &&
            files_path(path, "%s/%s", folder, item->d_name))
            visit(path, item->d_name, context);
    }
    closedir(listing);
    return true;
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
