#include "scan/tree.h"

#include "base/clock.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define FILE_LIMIT 4096
#define BYTE_LIMIT ((size_t)64 << 20)

struct spelling {
    bool examined;
    struct unit *unit; /* NULL if nothing is there */
};

struct span tree_folder_of(struct span path)
{
    while (path.size && path.data[path.size - 1] != '/')
        path.size--;
    return path;
}

static void read_file(struct tree *tree, struct unit *unit)
{
    struct stat status;
    int fd = files_open(unit->path.data, O_RDONLY, 0, &status);
    if (fd < 0) {
        notes_refuse(tree->notes, REASON_UNREADABLE_HEADER, unit->path);
        return;
    }
    if ((uint64_t)status.st_size > BYTE_LIMIT - tree->byte_count)
        notes_refuse(tree->notes, REASON_HEADERS_TOO_LARGE, unit->path);
    else if (!files_read_rest(fd, (size_t)status.st_size, &unit->storage))
        notes_refuse(tree->notes, unit->storage.failed ? REASON_NO_MEMORY : REASON_UNREADABLE_HEADER,
                     unit->path);
    close(fd);
    tree->byte_count += unit->storage.size;
    unit->text = buffer_span(&unit->storage);
    unit->content = digest_of(unit->text);
    uint64_t facts[] = {tree->notes->result.stamp, status.st_ino, (uint64_t)status.st_size,
                        clock_from_timespec(status.st_mtim), clock_from_timespec(status.st_ctim)};
    tree->notes->result.stamp = digest_short(facts, sizeof facts);
}

/* Reports a path that leads to a regular file, and gives its unit. */
static struct unit *add_file(struct tree *tree, struct span path, struct identity file,
                             struct identity folder)
{
    struct identity both[] = {file, folder};
    struct unit **latest = table_add(&tree->files, span_of(&file, sizeof file), sizeof(struct unit *));
    struct unit *unit = latest ? table_add(&tree->units, span_of(both, sizeof both), sizeof *unit) : NULL;
    if (!unit)
        return NULL;
    const struct unit *twin = unit->number ? unit : *latest;
    if (!unit->number) {
        *unit = (struct unit){.path = path, .number = (uint32_t)tree->units.count, .next = tree->newest};
        unit->file_number = twin ? twin->file_number : unit->number;
        tree->newest = *latest = unit;
        read_file(tree, unit);
    }
    struct digest identity = twin ? digest_pair(unit->content, digest_of(twin->path)) : unit->content;
    if (!tree->notes->result.reason)
        tree->input->found(&(struct scan_file){path.data, unit->content, identity}, tree->input->context);
    return unit;
}

const struct identity *tree_identify_folder(struct tree *tree, struct span path)
{
    struct stat status;
    struct identity *known = table_add(&tree->folders, path, sizeof *known);
    if (!known || known->inode)
        return known;
    if (stat(path.size ? table_key(known).data : ".", &status) != 0)
        return NULL;
    *known = (struct identity){status.st_dev, status.st_ino};
    return known;
}

/* A NUL follows the path. */
static struct unit *examine(struct tree *tree, struct span path)
{
    struct stat file;
    const struct identity *folder;
    if (stat(path.data, &file) != 0) {
        if (errno != ENOENT && errno != ENOTDIR && errno != EACCES && errno != ELOOP && errno != ENAMETOOLONG)
            notes_refuse(tree->notes, REASON_UNREADABLE_HEADER, path);
        return NULL;
    }
    if (S_ISDIR(file.st_mode))
        return NULL;
    /* Merely opening a FIFO or a device can have an effect. */
    if (!S_ISREG(file.st_mode))
        notes_refuse(tree->notes, REASON_SPECIAL_HEADER, path);
    else if (!(folder = tree_identify_folder(tree, tree_folder_of(path))))
        notes_refuse(tree->notes, tree_failed(tree) ? REASON_NO_MEMORY : REASON_UNREADABLE_HEADER, path);
    else if (++tree->file_count > FILE_LIMIT)
        notes_refuse(tree->notes, REASON_TOO_MANY_HEADERS, path);
    else
        return add_file(tree, path, (struct identity){file.st_dev, file.st_ino}, *folder);
    return NULL;
}

struct unit *tree_unit_at(struct tree *tree, struct span path, enum watch_item absence)
{
    struct spelling *spelling = table_add(&tree->spellings, path, sizeof *spelling);
    if (spelling && !spelling->examined) {
        path = table_key(spelling);
        *spelling = (struct spelling){true, examine(tree, path)};
        if (tree->input->tried)
            watch_list(tree->input->tried, spelling->unit ? WATCH_PATH : absence, path);
    }
    return spelling ? spelling->unit : NULL;
}

bool tree_failed(const struct tree *tree)
{
    return tree->spellings.failed || tree->folders.failed || tree->files.failed || tree->units.failed ||
           (tree->input->tried && tree->input->tried->failed);
}

void tree_free(struct tree *tree)
{
    for (struct unit *unit = tree->newest; unit; unit = unit->next)
        buffer_free(&unit->storage);
    table_free(&tree->spellings);
    table_free(&tree->folders);
    table_free(&tree->files);
    table_free(&tree->units);
}
