#include "tools/session/folder.h"

#include "base/files.h"
#include "tools/analysis/read/logbook.h"
#include "tools/common/cli.h"
#include "tools/session/disk.h"

#include <errno.h>
#include <glib.h>
#include <stdlib.h>
#include <unistd.h>

/* Ample for the metadata, which must not fail to be written: see write_metadata_early. */
#define LEAST_ROOM (256 << 10)

/* Two runs that start in the same second get different names. */
char *folder_make_default(void)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *stem = g_date_time_format(now, "clshim-trace-%Y%m%d-%H%M%S");
    for (int number = 1;; number++) {
        char *name = number == 1 ? g_strdup(stem) : g_strdup_printf("%s-%d", stem, number);
        if (mkdir(name, 0777) == 0 || errno != EEXIST)
            return name;
        g_free(name);
    }
}

static bool holds(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return access(path, F_OK) == 0;
}

static bool refuse(const char *folder)
{
    cli_fail(
        "%s already holds a trace, or another run is recording there; remove it, or choose another folder",
        folder);
    return false;
}

static void remove_logbook(const struct folder *folder)
{
    g_autofree char *path = g_build_filename(folder->path, LOGBOOK_FILE, NULL);
    unlink(path);
}

static bool has_room(const char *folder)
{
    if (disk_room(folder) >= LEAST_ROOM)
        return true;
    errno = ENOSPC;
    return false;
}

bool folder_claim(struct folder *folder, const char *output, struct rank rank)
{
    bool in_job = rank.number >= 0;
    g_autofree char *own = in_job ? g_strdup_printf("%s/rank-%d", output, rank.number) : g_strdup(output);
    char absolute[PATH_MAX];
    if (in_job && (holds(output, "ust") || holds(output, LOGBOOK_FILE)))
        return refuse(output);
    if (in_job)
        rank_forget_earlier_job(output);
    if (g_mkdir_with_parents(own, 0777) != 0 || !realpath(own, absolute) || !has_room(own) ||
        (folder->logbook = logbook_claim(own)) < 0) {
        if (errno == EEXIST)
            return refuse(own);
        cli_fail("cannot write to %s: %m", own);
        return false;
    }
    folder->path = g_strdup(absolute);
    /* A job and a single run may start together. Each leaves its mark before it looks for the other's, so
     * that at least one of them sees it. */
    if (!holds(own, "ust") && !rank_has_folders(own) && !(in_job && holds(output, LOGBOOK_FILE)))
        return true;
    remove_logbook(folder);
    return refuse(own);
}

void folder_release(const struct folder *folder)
{
    g_autofree char *streams = g_build_filename(folder->path, "ust", NULL);
    if (rmdir(streams) == 0 || errno == ENOENT)
        remove_logbook(folder);
}

void folder_close(struct folder *folder)
{
    if (folder->path)
        close(folder->logbook);
    g_clear_pointer(&folder->path, g_free);
}
