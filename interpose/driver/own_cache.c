#include "driver/own_cache.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/process.h"
#include "driver/variables.h"

#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Of the 256 folders on the first level. Some 400 files fill that many. */
#define MOST_FOLDERS_WHEN_NEW 200
#define MAX_DEPTH 5
#define MAX_FILE_SIZE ((size_t)64 << 20)
/* What we add is dated back by this, so that no process takes it for something that the driver has just
 * compiled. */
#define BACKDATED (3600 * SECOND)
/* The most programs that are asked whether they were just used, in folders that have no new one. */
#define MAX_OLD_PROGRAMS 2048
/* Of several programs that were used during our build, ours is the one that was used as it ended. */
#define JUST_NOW (50 * MILLISECOND)

bool own_cache_is_off(const struct quirks *quirks)
{
    const struct quirks_own_cache *own = &quirks->own_cache;
    const char *value = own->off_switch ? environment_get(own->off_switch) : NULL;
    return value && (*value && strchr(own->off_values, *value)) != (*own->off_values == '^');
}

static bool name_top(const struct quirks *quirks, char top[PATH_MAX])
{
    struct buffer folder = {0};
    if (!own_cache_is_off(quirks))
        variables_choose_folder(quirks->own_cache.folders, &folder);
    bool named = folder.size && !folder.failed && files_path(top, "%s", folder.data);
    buffer_free(&folder);
    return named;
}

bool own_cache_find(const struct quirks *quirks, char top[PATH_MAX])
{
    return name_top(quirks, top) && access(top, F_OK) == 0;
}

static void count_one(const char *path, const char *name, void *count)
{
    ++*(size_t *)count;
}

bool own_cache_is_new(const char *top)
{
    size_t count = 0;
    return files_each(top, count_one, &count) && count <= MOST_FOLDERS_WHEN_NEW;
}

bool own_cache_find_empty(const struct quirks *quirks, char top[PATH_MAX])
{
    size_t count = 0;
    if (!name_top(quirks, top))
        return false;
    return files_each(top, count_one, &count) ? !count : errno == ENOENT;
}

uint64_t own_cache_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return clock_from_timespec(now);
}

static bool is_carried(const struct quirks *quirks, struct span name)
{
    return quirks_match_any(quirks->own_cache.carried, name) && !span_contains(name, "..") &&
           !memchr(name.data, '\0', name.size);
}

struct walk {
    const struct quirks *quirks;
    size_t top_size;
    uint64_t since;
    bool enters_all; /* or only the folders that have changed */
    unsigned depth;
    struct buffer *names;
};

static void list_item(const char *path, const char *item, void *argument)
{
    struct walk *walk = argument;
    struct span name = span_of_text(path + walk->top_size + 1);
    struct stat status;
    if (lstat(path, &status) != 0)
        return;
    uint64_t changed = clock_from_timespec(status.st_ctim);
    if (S_ISDIR(status.st_mode) && walk->depth < MAX_DEPTH && (walk->enters_all || changed >= walk->since)) {
        walk->depth++;
        files_each(path, list_item, walk);
        walk->depth--;
    }
    bool is_ours = clock_from_timespec(status.st_mtim) + BACKDATED / 2 < walk->since;
    if (S_ISREG(status.st_mode) && changed >= walk->since && !is_ours && is_carried(walk->quirks, name))
        buffer_add(walk->names, name.data, name.size + 1);
}

void own_cache_list(const struct quirks *quirks, const char *top, struct span folder, uint64_t since,
                    struct buffer *names)
{
    FILES_PATH(path);
    struct walk walk = {quirks, strlen(top), since, folder.size != 0, .names = names};
    if (files_path(path, "%s%s%.*s", top, folder.size ? "/" : "", (int)folder.size,
                   folder.size ? folder.data : ""))
        files_each(path, list_item, &walk);
}

/* The table of sections is a library's last part. */
static bool is_library_cut_short(const char *name, struct span content)
{
    ElfW(Ehdr) header;
    if (!quirks_match_any("*.so", span_of_text(name)))
        return false;
    if (content.size < sizeof header)
        return true;
    memcpy(&header, content.data, sizeof header);
    return memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_shoff > content.size ||
           (size_t)header.e_shnum * header.e_shentsize > content.size - header.e_shoff;
}

bool own_cache_read(const struct quirks *quirks, const char *top, const char *name, struct buffer *content)
{
    FILES_PATH(path);
    if (!files_path(path, "%s/%s", top, name) || !files_read(path, MAX_FILE_SIZE, content) ||
        is_library_cut_short(name, buffer_span(content)))
        return false;
    const struct quirks_own_cache *own = &quirks->own_cache;
    return !(own->unsound_head && quirks_head_has(buffer_span(content), own->unsound_head)) &&
           (!own->start_up_head || quirks_head_has(buffer_span(content), own->start_up_head));
}

/* The driver checks nothing, so not even a power cut may leave half a file under its name. */
bool own_cache_add(const struct quirks *quirks, const char *top, struct span name, struct span content)
{
    FILES_PATH(path);
    FILES_PATH(temporary);
    struct stat status;
    if (!name.size || !is_carried(quirks, name) ||
        !files_path(path, "%s/%.*s", top, (int)name.size, name.data))
        return false;
    if (access(path, F_OK) == 0)
        return true;
    if (!files_make_parents(path, 0700) ||
        !files_path(temporary, "%s/clshim-%016" PRIx64 ".tmp", top, process_random()))
        return false;
    int fd = files_open(temporary, O_WRONLY | O_CREAT | O_EXCL, 0700, &status);
    if (fd < 0)
        return false;
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                               {.tv_sec = (time_t)((clock_wall() - BACKDATED) / SECOND)}};
    bool written = files_write(fd, 0, content) && futimens(fd, times) == 0 &&
                   (quirks->own_cache.checks_files || !content.size || fdatasync(fd) == 0);
    bool added = close(fd) == 0 && written && rename(temporary, path) == 0;
    if (!added)
        unlink(temporary);
    return added;
}

/* 0 if there is none. */
static uint64_t time_of(const char *top, struct span folder, const char *mark)
{
    FILES_PATH(path);
    struct stat status;
    return files_path(path, "%s/%.*s/%s", top, (int)folder.size, folder.data, mark) &&
                   stat(path, &status) == 0
               ? clock_from_timespec(status.st_mtim)
               : 0;
}

bool own_cache_add_use_mark(const struct quirks *quirks, const char *top, struct span folder)
{
    FILES_PATH(name);
    return files_path(name, "%.*s/%s", (int)folder.size, folder.data, quirks->own_cache.use_mark) &&
           own_cache_add(quirks, top, span_of_text(name), span_of_text(""));
}

bool own_cache_was_used(const struct quirks *quirks, const char *top, struct span folder, uint64_t since)
{
    return time_of(top, folder, quirks->own_cache.use_mark) >= since;
}

struct search {
    const struct quirks *quirks;
    const char *top;
    uint64_t since, just_now;
    bool enters_all;
    size_t asked, found, found_just_now;
    struct buffer *folder; /* the last that was found, unless another was used just now */
};

static void search_program(const char *path, const char *name, void *argument)
{
    struct search *search = argument;
    struct span folder = span_of_text(path + strlen(search->top) + 1);
    const struct quirks_own_cache *own = &search->quirks->own_cache;
    uint64_t used =
        time_of(search->top, folder, own->use_mark) ?: time_of(search->top, folder, own->compile_mark);
    search->asked++;
    if (used < search->since)
        return;
    search->found++;
    search->found_just_now += used >= search->just_now;
    if (used >= search->just_now || !search->found_just_now) {
        buffer_truncate(search->folder, 0);
        buffer_add_span(search->folder, folder);
    }
}

static void search_first_level(const char *path, const char *name, void *argument)
{
    struct search *search = argument;
    struct stat status;
    if (search->enters_all ? search->asked < MAX_OLD_PROGRAMS
                           : stat(path, &status) == 0 && clock_from_timespec(status.st_mtim) >= search->since)
        files_each(path, search_program, search);
}

bool own_cache_find_used(const struct quirks *quirks, const char *top, uint64_t since, uint64_t end,
                         struct buffer *folder)
{
    struct search search = {quirks, top, since, end - JUST_NOW, .folder = folder};
    files_each(top, search_first_level, &search);
    /* The driver may have known the program already. */
    if (!search.found_just_now) {
        search.enters_all = true;
        search.found = 0;
        files_each(top, search_first_level, &search);
    }
    return (search.found == 1 || search.found_just_now == 1) && !folder->failed;
}
