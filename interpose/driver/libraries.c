#include "driver/libraries.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "driver/linker.h"
#include "driver/variables.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_FILES 256
#define MAX_SETTINGS_SIZE (1 << 20)
#define CLANG_LIBRARY "/libclang-cpp.so."

static const char runtime_words[] =
    "libc.so libm.so libdl.so librt.so libpthread.so libstdc++.so libgcc_s.so "
    "ld-linux san.so libclang_rt";

struct listing {
    struct libraries *list;
    const struct quirks *quirks;
    struct span folder;  /* the driver's */
    struct buffer links; /* a struct linker_library for each library in the list */
    size_t followed;     /* how many of those have had their links added */
    enum reason reason;  /* the first one stands */
    char *detail;
};

static void fail(struct listing *listing, enum reason reason, struct span what, const char *why)
{
    if (listing->reason)
        return;
    listing->reason = reason;
    snprintf(listing->detail, DRIVER_DETAIL_SIZE, "%.*s%s", (int)what.size, what.data, why);
}

/* After an upgrade under a running process, the file is no longer the code that compiles. A time in the
 * future is a clock that is wrong, not an upgrade. One in whole seconds may have been rounded down by two. */
bool libraries_was_replaced(const struct stat *status)
{
    uint64_t changed = clock_from_timespec(status->st_ctim);
    return changed + (status->st_ctim.tv_nsec ? 0 : 2 * SECOND) > process_start_time() &&
           changed <= clock_wall();
}

static void add_file(struct listing *listing, const char *path, struct libraries_file file)
{
    struct libraries *list = listing->list;
    if (libraries_was_replaced(&file.status))
        fail(listing, REASON_DRIVER_UNREADABLE, span_of_text(path), " changed while this process ran");
    if (list->count == MAX_FILES)
        fail(listing, REASON_DRIVER_UNREADABLE, span_of_text(path), " is one file too many");
    file.path = strdup(path);
    if (file.path)
        buffer_add(&list->storage, &file, sizeof file);
    list->files = (struct libraries_file *)list->storage.data;
    list->count = list->storage.size / sizeof file;
    if (!file.path || list->storage.failed) {
        free(file.path);
        fail(listing, REASON_NO_MEMORY, span_of_text(""), "");
    }
}

static bool is_listed(const struct libraries *list, const struct stat *status)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->files[i].status.st_ino == status->st_ino && list->files[i].status.st_dev == status->st_dev)
            return true;
    }
    return false;
}

static void add_library(struct listing *listing, const char *path)
{
    struct libraries_file file = {0};
    int fd = files_open(path, O_RDONLY, 0, &file.status);
    if (fd < 0) {
        fail(listing, REASON_DRIVER_UNREADABLE, span_of_text(path), " cannot be read");
        return;
    }
    if (!is_listed(listing->list, &file.status)) {
        struct linker_library *links = (struct linker_library *)buffer_extend(&listing->links, sizeof *links);
        if (links && linker_read(fd, path, links)) {
            file.kind = links->has_build_id ? LIBRARIES_MARKED : LIBRARIES_UNMARKED;
            file.build_id = links->build_id;
            add_file(listing, path, file);
        } else {
            fail(listing, REASON_NO_MEMORY, span_of_text(""), "");
        }
    }
    close(fd);
}

static bool has_word(struct span name, const char *words)
{
    for (struct span rest = span_of_text(words), word; span_split(&rest, " ", &word);) {
        if (memmem(name.data, name.size, word.data, word.size))
            return true;
    }
    return false;
}

static bool add_by_name(struct listing *listing, const struct linker_library *user, struct span name)
{
    /* The dynamic linker loads a name only once. */
    for (size_t i = 0; i < listing->list->count; i++) {
        if (span_is(name, basename(listing->list->files[i].path)))
            return true;
    }
    FILES_PATH(path);
    char *text = span_copy(name);
    bool found = text && linker_find(listing->list->driver, user, text, path);
    free(text);
    if (found)
        add_library(listing, path);
    return found;
}

/* Follows the libraries' own links, so that what else the application has loaded does not matter. */
static void add_linked(struct listing *listing)
{
    const char *words = listing->quirks->compiler_words;
    for (; !listing->reason && listing->links.data && listing->followed < listing->list->count;
         listing->followed++) {
        struct linker_library user = ((struct linker_library *)listing->links.data)[listing->followed];
        for (struct span rest = buffer_span(&user.needed), name; span_split(&rest, " ", &name);) {
            if ((!words || has_word(name, words)) && !has_word(name, runtime_words) &&
                !add_by_name(listing, &user, name))
                fail(listing, REASON_COMPANION_MISSING, name, "");
        }
    }
}

/* Adds the files that match a pattern in a folder, which is relative to the driver's. */
static bool add_matching(struct listing *listing, struct span folder, struct span pattern, bool as_libraries)
{
    FILES_PATH(path);
    const char *slash = memrchr(pattern.data, '/', pattern.size);
    size_t inner = slash ? (size_t)(slash - pattern.data) + 1 : 0, before = listing->list->count;
    bool fits = files_path(path, "%.*s/%.*s/%.*s", (int)listing->folder.size, listing->folder.data,
                           (int)folder.size, folder.data, (int)inner, pattern.data);
    DIR *names = fits ? opendir(path) : NULL;
    if (!names)
        return false;
    size_t length = strlen(path);
    pattern = span_of(pattern.data + inner, pattern.size - inner);
    for (const struct dirent *item; !listing->reason && (item = readdir(names));) {
        struct libraries_file file = {.kind = LIBRARIES_BUNDLED};
        if (!quirks_match(pattern, span_of_text(item->d_name)))
            continue;
        snprintf(path + length, PATH_MAX - length, "%s", item->d_name);
        if (as_libraries)
            add_library(listing, path);
        else if (fstatat(dirfd(names), item->d_name, &file.status, 0) == 0 && S_ISREG(file.status.st_mode))
            add_file(listing, path, file);
    }
    closedir(names);
    return listing->list->count > before;
}

static void add_companions(struct listing *listing)
{
    for (struct span rest = span_of_text(listing->quirks->companions), names;
         span_split(&rest, " ", &names);) {
        bool found = false;
        for (struct span others = names, name; span_split(&others, "|", &name);) {
            /* A name with a wildcard holds the driver's version, and lies beside the driver. */
            if (!memchr(name.data, '*', name.size))
                found |= add_by_name(listing, NULL, name);
            else if (!found)
                found = add_matching(listing, span_of_text("."), name, true);
            add_linked(listing);
        }
        if (!found)
            fail(listing, REASON_COMPANION_MISSING, names, "");
    }
}

static bool add_bundled(struct listing *listing, struct span pattern)
{
    const char *all = listing->quirks->bundle_folders;
    for (struct span folders = span_of_text(all ? all : "."), folder; span_split(&folders, " ", &folder);) {
        if (add_matching(listing, folder, pattern, false))
            return true;
    }
    return false;
}

static void add_bundle(struct listing *listing, enum quirks_processor processor)
{
    const struct quirks *quirks = listing->quirks;
    for (struct span rest = span_of_text(quirks->bundled), pattern; span_split(&rest, " ", &pattern);) {
        if (!add_bundled(listing, pattern))
            fail(listing, REASON_COMPANION_MISSING, pattern, "");
    }
    struct span own = span_of_text(quirks->built_ins[processor]);
    struct span all = span_of_text(quirks->built_ins[QUIRKS_ANY_PROCESSOR]);
    if (all.data && !(own.data && add_bundled(listing, own)) && !add_bundled(listing, all))
        fail(listing, REASON_COMPANION_MISSING, all, "");
    if (quirks->plugins)
        add_matching(listing, span_of_text("."), span_of_text(quirks->plugins), false);
}

/* Looks in one of the quirks' `clang_folders`, for the version's headers or, without one, for any. */
static void find_clang_headers(struct listing *listing, const char *place, struct span version)
{
    FILES_PATH(path);
    DIR *names = opendir(place);
    for (const struct dirent *item; names && (item = readdir(names));) {
        const char *name = item->d_name;
        struct libraries_file file = {.kind = LIBRARIES_BUNDLED};
        if (*name == '.' || (version.size && !span_equal(version, span_of(name, strcspn(name, ".")))) ||
            !files_path(path, "%s/%s/include/opencl-c-base.h", place, name) ||
            stat(path, &file.status) != 0 || is_listed(listing->list, &file.status))
            continue;
        buffer_printf(&listing->list->clang_folders, "%s/%s/include:", place, name);
        for (struct span rest = span_of_text(listing->quirks->implied_headers), header;
             span_split(&rest, " ", &header);) {
            if (files_path(path, "%s/%s/include/%.*s", place, name, (int)header.size, header.data) &&
                stat(path, &file.status) == 0)
                add_file(listing, path, file);
        }
    }
    if (names)
        closedir(names);
    if (!path || listing->list->clang_folders.failed)
        fail(listing, REASON_NO_MEMORY, span_of_text(""), "");
}

static void add_clang_headers(struct listing *listing)
{
    FILES_PATH(library);
    struct span home = listing->folder, version = span_of_text("");
    for (size_t i = 0; listing->quirks->clang_folders && !version.size && i < listing->list->count; i++) {
        const char *path = listing->list->files[i].path, *name = strstr(path, CLANG_LIBRARY);
        if (!name)
            continue;
        version = span_of(name + strlen(CLANG_LIBRARY), strcspn(name + strlen(CLANG_LIBRARY), "."));
        path = library && realpath(path, library) ? library : path;
        home = span_of(path, (size_t)(strrchr(path, '/') - path));
    }
    for (struct span rest = span_of_text(listing->quirks->clang_folders), choice;
         span_split(&rest, " ", &choice);) {
        struct buffer spelled = {0}, place = {0};
        for (const char *at = choice.data; at < choice.data + choice.size; at++)
            buffer_add_span(&spelled, *at == '@' ? home : *at == '#' ? version : span_of(at, 1));
        bool starts_with_variable = !strchr("@./", *choice.data);
        if (starts_with_variable)
            variables_choose_folder(spelled.data, &place);
        if (spelled.failed || place.failed)
            fail(listing, REASON_NO_MEMORY, span_of_text(""), "");
        else
            find_clang_headers(listing, buffer_span(starts_with_variable ? &place : &spelled).data, version);
        buffer_free(&spelled);
        buffer_free(&place);
    }
    if (version.size && !listing->list->clang_folders.size)
        fail(listing, REASON_COMPANION_MISSING, span_of_text("opencl-c-base.h"), "");
}

/* The driver's own file of settings has lines "NAME = value", which it takes for variables. */
static void check_settings(struct listing *listing, const char *path)
{
    struct buffer text = {0};
    if (!files_read(path, MAX_SETTINGS_SIZE, &text))
        fail(listing, text.failed ? REASON_NO_MEMORY : REASON_DRIVER_UNREADABLE, span_of_text(path),
             " cannot be read");
    for (struct span rest = buffer_span(&text), line, name; span_split(&rest, "\r\n", &line);) {
        char assignment[128];
        if (*line.data == '#' || !span_split(&line, " \t=", &name))
            continue;
        struct span value = span_of_text("");
        span_split(&line, " \t=", &value);
        snprintf(assignment, sizeof assignment, "%.*s=%.*s", (int)name.size, name.data, (int)value.size,
                 value.data);
        enum variables_role role = variables_role(listing->quirks, assignment);
        if (role >= VARIABLES_EFFECT)
            fail(listing, role == VARIABLES_EFFECT ? REASON_SIDE_EFFECT : REASON_DRIVER_VARIABLE, name,
                 " in the driver's settings");
    }
    buffer_free(&text);
}

enum reason libraries_list(struct libraries *list, const void *address, const struct quirks *quirks,
                           enum quirks_processor processor, char detail[DRIVER_DETAIL_SIZE])
{
    Dl_info info;
    struct link_map *driver;
    *list = (struct libraries){0};
    if (!dladdr1(address, &info, (void **)&driver, RTLD_DL_LINKMAP))
        return REASON_DRIVER_UNREADABLE;
    list->driver = driver->l_name;
    const char *slash = strrchr(list->driver, '/');
    struct listing listing = {list, quirks, span_of_text("."), .detail = detail};
    if (slash)
        listing.folder = span_of(list->driver, (size_t)(slash - list->driver));
    add_library(&listing, list->driver);
    add_linked(&listing);
    add_companions(&listing);
    add_bundle(&listing, processor);
    for (size_t i = 0; quirks->opaque_file && i < list->count; i++) {
        if (strcmp(basename(list->files[i].path), quirks->opaque_file) == 0)
            check_settings(&listing, list->files[i].path);
    }
    add_clang_headers(&listing);
    for (size_t at = 0; at < listing.links.size; at += sizeof(struct linker_library))
        linker_free((struct linker_library *)(listing.links.data + at));
    buffer_free(&listing.links);
    return listing.reason;
}

void libraries_free(struct libraries *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->files[i].path);
    buffer_free(&list->storage);
    buffer_free(&list->clang_folders);
}
