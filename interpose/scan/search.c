#include "scan/search.h"

#include "scan/watch.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define FOLDER_LIMIT 4096
#define LOOKUP_LIMIT ((size_t)1 << 20)
/* From this name on, it pays to know which folders do not exist. */
#define MANY_NAMES 8

static struct span present(struct span text)
{
    return text.data ? text : span_of_text("");
}

static struct span without_first(struct span text, size_t size)
{
    return span_of(text.data + size, text.size - size);
}

static struct span without_leading_dot(struct span path)
{
    while (span_starts_with(path, "./") && !span_starts_with(path, ".//"))
        path = without_first(path, 2);
    return span_is(path, ".") ? span_of_text("") : path;
}

void search_add_folder(struct search *search, struct span folder)
{
    folder = without_leading_dot(folder);
    size_t known = search->folder_names.count;
    /* Kept look-ups are numbered, and their numbers must not depend on which paths are spelled alike. */
    if (!search->keeps_lookups && table_add(&search->folder_names, folder, 0) &&
        search->folder_names.count == known)
        return;
    if (search->folders.size / sizeof folder < FOLDER_LIMIT)
        buffer_add(&search->folders, &folder, sizeof folder);
    else
        notes_refuse(search->tree.notes, REASON_TOO_MANY_HEADERS, folder);
}

void search_enqueue(struct search *search, struct unit *unit, unsigned use)
{
    use &= ~(unsigned)USE_SURELY;
    if (use & USE_AS_SOURCE && use & ~unit->use) {
        unit->use |= use;
        buffer_add(&search->queue, &unit, sizeof(struct unit *));
    }
}

void search_add_embedded(struct search *search)
{
    const struct scan_input *input = search->tree.input;
    search->embedded = input->header_count ? calloc(input->header_count, sizeof *search->embedded) : NULL;
    search->failed |= input->header_count && !search->embedded;
    for (size_t i = 0; search->embedded && i < input->header_count; i++) {
        struct unit *unit = &search->embedded[i];
        unit->path = without_leading_dot(present(input->headers[i].name));
        unit->text = present(input->headers[i].text);
        struct unit **same_name = table_add(&search->embedded_names, unit->path, sizeof(struct unit *));
        if (same_name) {
            unit->next = *same_name;
            *same_name = unit;
        }
        search_enqueue(search, unit, USE_AS_SOURCE);
    }
}

static bool look_in(struct search *search, struct span folder, struct span name, unsigned use,
                    enum watch_item absence)
{
    if (++search->lookup_count > LOOKUP_LIMIT)
        notes_refuse(search->tree.notes, REASON_TOO_MANY_HEADERS, name);
    if (folder.size + name.size >= PATH_MAX || search->tree.notes->result.reason)
        return false;
    buffer_truncate(&search->path, 0);
    buffer_add_span(&search->path, folder);
    buffer_add(&search->path, "/", folder.size && folder.data[folder.size - 1] != '/');
    buffer_add_span(&search->path, name);
    if (search->path.failed)
        return false;
    struct unit **embedded = table_find(&search->embedded_names, buffer_span(&search->path));
    for (struct unit *unit = embedded ? *embedded : NULL; unit; unit = unit->next)
        search_enqueue(search, unit, use);
    struct unit *unit = tree_unit_at(&search->tree, buffer_span(&search->path), absence);
    search->found_embedded |= embedded != NULL;
    if (unit) {
        search_enqueue(search, unit, use);
        search->first_found = search->first_found ? search->first_found : unit;
        search->found_another |= search->first_found->file_number != unit->file_number;
    }
    if (unit && use & USE_SURELY)
        watch_list(&search->expected, WATCH_CANDIDATE, unit->path);
    search->tree.notes->result.uses_directory |= unit && !folder.size && !span_starts_with(name, "/");
    if (unit && search->keeps_lookups) {
        uint32_t numbers[] = {(uint32_t)search->lookup_count, unit->number, unit->file_number};
        buffer_add(&search->lookups, numbers, sizeof numbers);
        buffer_add(&search->lookups, &unit->content, sizeof unit->content);
    }
    return embedded || unit;
}

/* The compiler also looks beside the driver's copy of the source, and among its copies of embedded headers,
 * which lie deeper by a number of folders that we do not know. ".." leads out of both. */
static void look_beside_source(struct search *search, struct span name, unsigned use)
{
    struct span folder = search->tree.input->source_folder;
    size_t depth = 0;
    for (; folder.size > 2 && memcmp(folder.data + folder.size - 2, "/*", 2) == 0; folder.size -= 2)
        depth++;
    for (size_t climbed = 0;; climbed++) {
        if (climbed == depth || (climbed > depth && search->embedded))
            look_in(search, folder, name, use, WATCH_BUSY_PATH);
        if (!span_starts_with(name, "../"))
            return;
        name = without_leading_dot(without_first(name, 3));
    }
}

static void find_missing_folders(struct search *search)
{
    const struct span *folders = (const struct span *)search->folders.data;
    for (size_t i = 0; i < search->folders.size / sizeof *folders; i++) {
        errno = 0;
        bool is_missing = !tree_identify_folder(&search->tree, folders[i]) && errno == ENOENT;
        buffer_add(&search->missing, &is_missing, 1);
        if (is_missing && search->tree.input->tried)
            watch_list(search->tree.input->tried, WATCH_PATH, folders[i]);
    }
}

static bool look_everywhere(struct search *search, const struct unit *from, struct span name, unsigned use)
{
    if (span_starts_with(name, "/"))
        return look_in(search, span_of_text(""), name, use, WATCH_PATH);
    name = without_leading_dot(name);
    bool found = look_in(search, tree_folder_of(from->path), name, use, WATCH_PATH);
    const struct span *folders = (const struct span *)search->folders.data;
    if (++search->name_count == MANY_NAMES && !search->embedded)
        find_missing_folders(search);
    for (size_t i = 0; i < search->folders.size / sizeof *folders; i++) {
        /* It keeps its number, so that the key does not depend on which empty folders a machine has. */
        if (i < search->missing.size && search->missing.data[i])
            search->lookup_count++;
        else
            found |= look_in(search, folders[i], name, use, WATCH_PATH);
    }
    if (search->tree.input->source_folder.size && (!from->number || search->embedded))
        look_beside_source(search, name, use & ~(unsigned)USE_ALWAYS);
    return found;
}

bool search_for(struct search *search, const struct unit *from, struct span name, unsigned use)
{
    size_t expected = search->expected.size;
    search->first_found = NULL;
    search->found_another = search->found_embedded = false;
    if (use & USE_SURELY)
        watch_list(&search->expected, WATCH_INCLUDER, from->path);
    bool found = look_everywhere(search, from, name, use);
    bool from_embedded = !from->number && from->path.size;
    if (!search->first_found || search->found_embedded || from_embedded)
        buffer_truncate(&search->expected, expected);
    /* Without the file the compile would go on: with another, or in another branch. */
    bool is_optional = search->found_another || search->found_embedded || !(use & USE_AS_SOURCE);
    if (is_optional && search->tree.input->tried)
        watch_list(search->tree.input->tried, WATCH_PERMISSIONS, span_of_text(""));
    return found;
}

uint64_t search_same_folders(struct search *search)
{
    const struct span *folders = (const struct span *)search->folders.data;
    struct table first = {0};
    uint64_t same = 0;
    for (size_t i = 0; i < search->folders.size / sizeof *folders; i++) {
        const struct identity *folder = tree_identify_folder(&search->tree, folders[i]);
        uint64_t *number = folder ? table_add(&first, span_of(folder, sizeof *folder), sizeof *number) : NULL;
        if (number && *number)
            same = digest_short((uint64_t[]){same, *number, i}, sizeof(uint64_t[3]));
        else if (number)
            *number = i + 1;
    }
    search->failed |= first.failed;
    table_free(&first);
    return same;
}

bool search_failed(const struct search *search)
{
    return search->failed || search->folders.failed || search->folder_names.failed ||
           search->embedded_names.failed || search->queue.failed || search->lookups.failed ||
           search->path.failed || search->expected.failed || tree_failed(&search->tree);
}

void search_free(struct search *search)
{
    tree_free(&search->tree);
    buffer_free(&search->folders);
    buffer_free(&search->missing);
    table_free(&search->folder_names);
    table_free(&search->embedded_names);
    free(search->embedded);
    buffer_free(&search->queue);
    buffer_free(&search->lookups);
    buffer_free(&search->path);
    buffer_free(&search->expected);
}
