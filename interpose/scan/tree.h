/* The files that a scan has met. The file system is asked once for each spelling of a path. */
#pragma once

#include "scan/notes.h"
#include "scan/table.h"
#include "scan/watch.h"

struct identity {
    uint64_t device;
    uint64_t inode;
};

/* A text, and the path that its own includes start from. A symbolic link gives one file several folders, and
 * so several units. */
struct unit {
    struct span path;
    struct span text;
    struct digest content;
    /* From 1, in the order of finding: this unit's number, and that of the first unit of the same file. */
    uint32_t number;
    uint32_t file_number;
    /* The `enum name_use` bits that it has been queued with. */
    unsigned use;
    /* Empty if the text is borrowed. */
    struct buffer storage;
    struct unit *next;
};

/* Set the first two, and zero the rest. */
struct tree {
    const struct scan_input *input;
    struct notes *notes;
    struct table spellings;
    struct table folders;
    struct table files;
    struct table units;
    struct unit *newest;
    size_t file_count;
    size_t byte_count;
};

/* The regular file at a path, or NULL. A new path to one is reported to the input's `found`, and is added to
 * its `tried`; so is a path that leads to none, as the item `absence`. */
struct unit *tree_unit_at(struct tree *tree, struct span path, enum watch_item absence);
/* NULL if it cannot be told. */
const struct identity *tree_identify_folder(struct tree *tree, struct span path);
/* With its last slash; empty for the working directory. */
struct span tree_folder_of(struct span path);
bool tree_failed(const struct tree *tree);
void tree_free(struct tree *tree);
