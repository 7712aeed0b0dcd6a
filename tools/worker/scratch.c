#include "tools/worker/scratch.h"

#include "store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Each such folder holds "files", and a "lock" that its child has locked. */
#define PREFIX "clshim-job-"
/* Without a lock only the age tells: the child was killed before it had one, or the file system has none. */
#define LONGEST_LIFE (24 * 3600 * SECOND)

static char *scratch;

static int remove_item(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    return place->level ? remove(path) : 0;
}

void scratch_empty(const char *folder)
{
    nftw(folder, remove_item, 16, FTW_DEPTH | FTW_PHYS);
}

static void sweep_one(const char *path, const char *name, void *unused)
{
    struct stat status;
    if (!g_str_has_prefix(name, PREFIX) || lstat(path, &status) != 0 || !S_ISDIR(status.st_mode) ||
        status.st_uid != geteuid())
        return;
    g_autofree char *files = g_build_filename(path, "files", NULL);
    g_autofree char *lock = g_build_filename(path, "lock", NULL);
    bool is_old = clock_from_timespec(status.st_mtim) + LONGEST_LIFE < clock_wall();
    int fd = files_open(lock, O_WRONLY | O_NOFOLLOW, 0, &status);
    bool has_ended = (fd >= 0 && folder_lock(fd, 0)) || (errno != EAGAIN && is_old);
    if (fd >= 0)
        close(fd);
    if (!has_ended)
        return;
    /* The lock goes last, so that a sweep that is cut off is taken up again. */
    scratch_empty(files);
    if (rmdir(files) == 0 || errno == ENOENT) {
        scratch_empty(path);
        rmdir(path);
    }
}

void scratch_sweep(void)
{
    char inside[PATH_MAX];
    if (folder_path(inside, "tmp"))
        files_each(inside, sweep_one, NULL);
    files_each(g_get_tmp_dir(), sweep_one, NULL);
}

static char *make_in(const char *place)
{
    struct statvfs mount;
    g_autofree char *root = g_build_filename(place, PREFIX "XXXXXX", NULL);
    /* The end of a container leaves nobody to sweep afterwards, so its folders would pile up. */
    files_each(place, sweep_one, NULL);
    if (statvfs(place, &mount) != 0 || mount.f_flag & ST_NOEXEC || !mkdtemp(root))
        return NULL;
    /* Both stay open. The driver's linker inherits the folder. */
    int folder = open(root, O_RDONLY | O_DIRECTORY);
    int lock = openat(folder, "new", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    folder_lock(lock, 0);
    return renameat(folder, "new", folder, "lock") == 0 && mkdirat(folder, "files", 0700) == 0
               ? g_strdup_printf("/proc/self/fd/%d/files", folder)
               : NULL;
}

const char *scratch_folder(void)
{
    char inside[PATH_MAX];
    if (!scratch && folder_path(inside, "tmp"))
        scratch = make_in(inside);
    if (!scratch)
        scratch = make_in(g_get_tmp_dir());
    return scratch;
}

const char *scratch_caches(void)
{
    static char *caches;
    return caches ?: (caches = g_build_filename(scratch, "caches", NULL));
}
