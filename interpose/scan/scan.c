/* The walk over files. It keeps a list of work and does not recurse, since a thread's stack may be small. */
#include "scan/scan.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "scan/options.h"

#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FILE_LIMIT 4096
#define BYTE_LIMIT ((size_t)64 << 20)
#define FOLDER_LIMIT 4096
#define LOOKUP_LIMIT ((size_t)1 << 20)

struct identity {
    uint64_t device;
    uint64_t inode;
};

/* A text, and the folder that its own includes start from. A symbolic link gives one file several folders. */
struct unit {
    struct identity file;
    struct identity parent;
    struct span path;
    struct span text;
    struct digest content;
    /* Empty if the text is borrowed. */
    struct buffer storage;
    /* The `enum scan_use` bits that it has been queued with. */
    unsigned use;
    struct unit *next;
};

/* A path that was tried. */
struct spelling {
    const char *path;
    struct unit *unit; /* NULL if nothing is there */
};

struct walk {
    const struct scan_input *input;
    struct scan_notes notes;
    struct scan_options options;
    struct buffer folders; /* of struct span, each different */
    struct buffer queue;   /* of struct unit pointers */
    struct buffer texts;   /* of struct span: all that was lexed */
    struct buffer path;
    struct unit *embedded; /* an array */
    struct unit *files;    /* a list, in the order of finding */
    void *spellings;       /* a tsearch tree */
    size_t file_count;
    size_t byte_count;
    size_t lookup_count;
};

static void *allocate(struct walk *walk, size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        scan_refuse(&walk->notes, REASON_NO_MEMORY, span_of_text(""));
    return memory;
}

static bool is_stopped(struct walk *walk)
{
    if (walk->folders.failed || walk->queue.failed || walk->texts.failed || walk->path.failed ||
        walk->notes.names.failed || walk->notes.strings.failed || walk->options.folders.failed ||
        walk->options.definitions.failed)
        scan_refuse(&walk->notes, REASON_NO_MEMORY, span_of_text(""));
    return walk->notes.result.reason;
}

/* Takes the next text off a list of texts that each end in a NUL. */
static struct span take_text(struct span *list)
{
    struct span text = span_of_text(list->data);
    *list = span_of(list->data + text.size + 1, list->size - text.size - 1);
    return text;
}

static struct span present(struct span text)
{
    return text.data ? text : span_of_text("");
}

/* With its last slash; empty for the working directory. */
static struct span folder_of(struct span path)
{
    while (path.size && path.data[path.size - 1] != '/')
        path.size--;
    return path;
}

static struct span without_leading_dot(struct span path)
{
    while (span_starts_with(path, "./") && !span_starts_with(path, ".//"))
        path = span_of(path.data + 2, path.size - 2);
    return span_is(path, ".") ? span_of_text("") : path;
}

static void add_folder(struct walk *walk, struct span folder)
{
    const struct span *known = (const struct span *)walk->folders.data;
    size_t count = walk->folders.size / sizeof *known;
    folder = without_leading_dot(folder);
    for (size_t i = 0; i < count; i++) {
        if (span_equal(known[i], folder))
            return;
    }
    if (count < FOLDER_LIMIT)
        buffer_add(&walk->folders, &folder, sizeof folder);
    else
        scan_refuse(&walk->notes, REASON_TOO_MANY_HEADERS, folder);
}

/* A unit is read again only if it turns out to be included outside every #if. */
static void enqueue(struct walk *walk, struct unit *unit, unsigned use)
{
    if (use & SCAN_AS_SOURCE && use & ~unit->use) {
        unit->use |= use;
        buffer_add(&walk->queue, &unit, sizeof unit);
    }
}

static bool is_same(struct identity a, struct identity b)
{
    return a.device == b.device && a.inode == b.inode;
}

static void read_file(struct walk *walk, struct unit *unit)
{
    struct stat status;
    int fd = files_open(unit->path.data, O_RDONLY, 0, &status);
    if (fd < 0) {
        scan_refuse(&walk->notes, REASON_UNREADABLE_HEADER, unit->path);
        return;
    }
    if ((uint64_t)status.st_size > BYTE_LIMIT - walk->byte_count)
        scan_refuse(&walk->notes, REASON_HEADERS_TOO_LARGE, unit->path);
    else if (!files_read_rest(fd, (size_t)status.st_size, &unit->storage))
        scan_refuse(&walk->notes, unit->storage.failed ? REASON_NO_MEMORY : REASON_UNREADABLE_HEADER,
                    unit->path);
    close(fd);
    walk->byte_count += unit->storage.size;
    unit->text = buffer_span(&unit->storage);
    unit->content = digest_of(unit->text);
    uint64_t facts[] = {walk->notes.result.stamp, status.st_ino, (uint64_t)status.st_size,
                        clock_from_timespec(status.st_mtim), clock_from_timespec(status.st_ctim)};
    walk->notes.result.stamp = digest_short(facts, sizeof facts);
}

/* Reports a path that leads to a regular file, and gives its unit. */
static struct unit *add_file(struct walk *walk, const char *path, struct identity file,
                             struct identity parent)
{
    struct unit **link = &walk->files, *twin = NULL;
    for (; *link; link = &(*link)->next) {
        if (is_same((*link)->file, file)) {
            twin = *link;
            if (is_same(twin->parent, parent))
                break;
        }
    }
    if (!*link) {
        if (!(*link = allocate(walk, sizeof **link)))
            return NULL;
        **link = (struct unit){.file = file, .parent = parent, .path = span_of_text(path)};
        read_file(walk, *link);
    }
    /* Two paths to one file are not the same as two copies: think of #pragma once. */
    struct digest content = twin ? digest_pair((*link)->content, digest_of(twin->path)) : (*link)->content;
    if (!is_stopped(walk))
        walk->input->found(path, content, walk->input->context);
    return *link;
}

static struct unit *examine(struct walk *walk, const char *path)
{
    struct stat file, parent;
    struct span name = span_of_text(path);
    if (stat(path, &file) != 0) {
        if (errno != ENOENT && errno != ENOTDIR && errno != EACCES && errno != ELOOP && errno != ENAMETOOLONG)
            scan_refuse(&walk->notes, REASON_UNREADABLE_HEADER, name);
        return NULL;
    }
    if (S_ISDIR(file.st_mode))
        return NULL;
    buffer_truncate(&walk->path, folder_of(name).size);
    /* Merely opening a FIFO or a device can have an effect. */
    if (!S_ISREG(file.st_mode))
        scan_refuse(&walk->notes, REASON_SPECIAL_HEADER, name);
    else if (stat(walk->path.size ? walk->path.data : ".", &parent) != 0)
        scan_refuse(&walk->notes, REASON_UNREADABLE_HEADER, name);
    else if (++walk->file_count > FILE_LIMIT)
        scan_refuse(&walk->notes, REASON_TOO_MANY_HEADERS, name);
    else
        return add_file(walk, path, (struct identity){file.st_dev, file.st_ino},
                        (struct identity){parent.st_dev, parent.st_ino});
    return NULL;
}

static int compare_spellings(const void *a, const void *b)
{
    return strcmp(((const struct spelling *)a)->path, ((const struct spelling *)b)->path);
}

/* What is at walk->path. The file system is asked once for each spelling. */
static struct unit *unit_at_path(struct walk *walk)
{
    struct spelling **known =
        tfind(&(struct spelling){walk->path.data, NULL}, &walk->spellings, compare_spellings);
    if (known)
        return (*known)->unit;
    struct spelling *spelling = allocate(walk, sizeof *spelling + walk->path.size + 1);
    if (!spelling)
        return NULL;
    spelling->path = memcpy(spelling + 1, walk->path.data, walk->path.size);
    if (!tsearch(spelling, &walk->spellings, compare_spellings)) {
        free(spelling);
        scan_refuse(&walk->notes, REASON_NO_MEMORY, span_of_text(""));
        return NULL;
    }
    return spelling->unit = examine(walk, spelling->path);
}

static bool look_in(struct walk *walk, struct span folder, struct span name, unsigned use)
{
    if (++walk->lookup_count > LOOKUP_LIMIT)
        scan_refuse(&walk->notes, REASON_TOO_MANY_HEADERS, name);
    if (folder.size + name.size >= PATH_MAX)
        return false;
    buffer_truncate(&walk->path, 0);
    buffer_add_span(&walk->path, folder);
    buffer_add(&walk->path, "/", folder.size && folder.data[folder.size - 1] != '/');
    buffer_add_span(&walk->path, name);
    if (is_stopped(walk))
        return false;
    bool found = false;
    for (size_t i = 0; i < walk->input->header_count; i++) {
        if (span_equal(walk->embedded[i].path, buffer_span(&walk->path))) {
            enqueue(walk, &walk->embedded[i], use);
            found = true;
        }
    }
    struct unit *unit = unit_at_path(walk);
    if (unit)
        enqueue(walk, unit, use);
    return found || unit;
}

static void look_up(struct walk *walk, struct span own_folder, struct span name, unsigned use)
{
    bool absolute = span_starts_with(name, "/");
    name = without_leading_dot(name);
    bool found = look_in(walk, absolute ? span_of_text("") : own_folder, name, use);
    const struct span *folders = (const struct span *)walk->folders.data;
    for (size_t i = 0; !absolute && i < walk->folders.size / sizeof *folders; i++)
        found |= look_in(walk, folders[i], name, use);
    if (!found && use & SCAN_ALWAYS)
        scan_refuse(&walk->notes, REASON_HEADER_NOT_FOUND, name);
}

static void follow_names(struct walk *walk, const struct unit *unit)
{
    for (struct span names = buffer_span(&walk->notes.names); names.size && !is_stopped(walk);) {
        unsigned use = (unsigned)names.data[0] & (unit->use | SCAN_AS_SOURCE);
        names = span_of(names.data + 1, names.size - 1);
        look_up(walk, folder_of(unit->path), take_text(&names), use);
    }
    buffer_truncate(&walk->notes.names, 0);
}

static void read_options(struct walk *walk)
{
    for (size_t i = 0; i < walk->input->option_count; i++)
        scan_read_options(&walk->notes, walk->input->options[i], &walk->options);
    add_folder(walk, span_of_text("."));
    for (struct span list = buffer_span(&walk->options.folders); list.size && !is_stopped(walk);)
        add_folder(walk, take_text(&list));
    for (struct span list = walk->input->folders, folder; span_split(&list, ":", &folder);)
        add_folder(walk, folder);
    for (struct span list = buffer_span(&walk->options.definitions); list.size && !is_stopped(walk);) {
        struct span definition = take_text(&list);
        scan_definition(&walk->notes, definition);
        buffer_add(&walk->texts, &definition, sizeof definition);
    }
}

/* Drivers resolve the names of embedded headers in their own ways, so each is read, named or not. */
static void add_embedded(struct walk *walk)
{
    size_t count = walk->input->header_count;
    walk->embedded = count ? allocate(walk, count * sizeof *walk->embedded) : NULL;
    for (size_t i = 0; walk->embedded && i < count; i++) {
        walk->embedded[i].path = without_leading_dot(present(walk->input->headers[i].name));
        walk->embedded[i].text = present(walk->input->headers[i].text);
        enqueue(walk, &walk->embedded[i], SCAN_AS_SOURCE);
    }
}

static void free_walk(struct walk *walk)
{
    for (struct unit *unit = walk->files, *next; unit; unit = next) {
        next = unit->next;
        buffer_free(&unit->storage);
        free(unit);
    }
    tdestroy(walk->spellings, free);
    free(walk->embedded);
    struct buffer *buffers[] = {
        &walk->folders,     &walk->queue,         &walk->texts,           &walk->path,
        &walk->notes.names, &walk->notes.strings, &walk->options.folders, &walk->options.definitions};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
}

struct scan_result scan_includes(const struct scan_input *input)
{
    KEEP_ERRNO;
    static const char unique_name[] = "pyopencl_defeat_cache_";
    struct walk walk = {.input = input};
    struct unit source = {.path = span_of_text(""), .text = present(input->source)};
    if (span_contains(source.text, unique_name))
        scan_refuse(&walk.notes, REASON_UNIQUE_SOURCE, span_of_text(unique_name));
    read_options(&walk);
    /* The source is first, so the forced includes that the options have named count as its own. */
    enqueue(&walk, &source, SCAN_AS_SOURCE | SCAN_ALWAYS);
    add_embedded(&walk);
    for (size_t i = 0; !is_stopped(&walk) && i < walk.queue.size / sizeof(struct unit *); i++) {
        const struct unit *unit = ((struct unit **)walk.queue.data)[i];
        buffer_add(&walk.texts, &unit->text, sizeof unit->text);
        scan_text(&walk.notes, unit->text);
        follow_names(&walk, unit);
    }
    scan_pasting(&walk.notes, (const struct span *)walk.texts.data, walk.texts.size / sizeof(struct span));
    free_walk(&walk);
    return walk.notes.result;
}
