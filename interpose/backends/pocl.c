/* PoCL keeps each program in a folder of its cache, named by a hash of the preprocessed source and the
 * options. It compiles each kernel again for each shape of launch, into that folder, and checks no file that
 * it finds there. Asking for the binary compiles every kernel, so the worker does that.
 *
 * Each compile that is stored gets a new salt, and so a new folder that holds nothing of any other build.
 * PoCL does not tell its name. But it is one of the folders that the compile added, so if all others of those
 * can be ruled out, it is known. */
#include "backends/carried.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/numbers.h"
#include "base/process.h"
#include "driver/own_cache.h"
#include "recipe/backend.h"
#include "recipe/compose.h"
#include "recipe/state.h"
#include "store/entry.h"

#include <string.h>
#include <unistd.h>

#define BITCODE "program.bc"
/* Each build touches it as it ends; PoCL 1.6 only if it exists. */
#define USE_MARK "last_accessed"
/* Ours: the folder belongs to an entry. No kernel can have this name. */
#define OWNER_MARK "clshim.mark"
/* Ours too, in the cache itself: an empty folder for each key whose last build failed. */
#define FAILURES "clshim-failed"
/* Where a binary names its folder, and how much of the name's end we may replace. */
#define FOLDER_NAME_WITHIN 128
#define FOLDER_NAME_SHORTEST 16
#define FOLDER_NAME_REPLACED 12
#define TURN_PATIENCE (30 * SECOND)
/* The coarsest times that a file system keeps. */
#define COARSEST_TIME (2 * SECOND)

static bool holds(struct span whole, struct span part)
{
    return whole.size && part.size && memmem(whole.data, whole.size, part.data, part.size);
}

static bool is_name_character(char c)
{
    return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_' || c == '/';
}

static struct span folder_of_binary(struct span binary)
{
    size_t length = 0;
    for (size_t at = 0; at < binary.size && at < FOLDER_NAME_WITHIN; at++) {
        if (!binary.data[at] && length >= FOLDER_NAME_SHORTEST)
            return span_of(binary.data + at - length, length);
        length = is_name_character(binary.data[at]) ? length + 1 : 0;
    }
    return span_of(NULL, 0);
}

static struct span folder_of(struct span body)
{
    struct span binary = fields_find(body, RECORD_BINARY);
    return binary.data ? folder_of_binary(binary) : fields_find(body, RECORD_OWN_FOLDER);
}

static bool name_in(char path[PATH_MAX], const char *top, struct span folder, const char *name)
{
    return folder.size && files_path(path, "%s/%.*s/%s", top, (int)folder.size, folder.data, name);
}

static bool add_mark(const struct quirks *quirks, const char *top, struct span folder, const char *mark)
{
    FILES_PATH(name);
    return name_in(name, "", folder, mark) &&
           own_cache_add(quirks, top, span_of_text(name + 1), span_of_text(""));
}

static bool written_since(const struct stat *file, uint64_t since)
{
    return clock_from_timespec(file->st_mtim) + (file->st_mtim.tv_nsec ? 0 : COARSEST_TIME) >= since;
}

/* Finding the folder of a compile. */

static uint64_t number_of(const char *text)
{
    return digest_short(text, strlen(text));
}

static void note_folder(const char *path, void *folders)
{
    uint64_t number = number_of(path);
    buffer_add(folders, &number, sizeof number);
}

/* Each salt leaves a folder for good, even if the build fails. So a build that has failed gets none until it
 * has succeeded once. */
static bool name_failure(char path[PATH_MAX], const struct compile *compile)
{
    FILES_PATH(top);
    return own_cache_name(compile->targets->quirks, top) &&
           files_path(path, "%s/" FAILURES "/%s", top, digest_text(compile->key->digest).text);
}

static void after_compile(const struct compile *compile, bool has_failed)
{
    FILES_PATH(path);
    if (!name_failure(path, compile))
        return;
    if (!has_failed)
        rmdir(path);
    else if (files_make_parents(path, 0700))
        mkdir(path, 0700);
}

static enum reason before_compile(struct compile *compile)
{
    const struct targets *targets = compile->targets;
    FILES_PATH(top);
    if (!own_cache_find(targets->quirks, top))
        return REASON_NONE;
    FILES_PATH(failure);
    compile->has_begun = true;
    if (name_failure(failure, compile) && access(failure, F_OK) == 0)
        return REASON_FAILED_BEFORE;
    /* The driver alone might have found the program in its cache, and needed no room. */
    if (!own_cache_has_room(targets->quirks, 0))
        return REASON_DRIVER_CACHE_FULL;
    /* PoCL makes the compiles of a context take turns, and then ends them together. In turns of our own, each
     * has marked its folder before the next one begins. */
    const uint64_t context[] = {process_start_time(), (uint64_t)getpid(), (uintptr_t)targets->context};
    compile->turn = claim_take(digest_of(span_of(context, sizeof context)), TURN_PATIENCE);
    if (compile->turn.fd < 0)
        return REASON_UNWRITABLE;
    own_cache_each(top, 2, note_folder, &compile->folders);
    numbers_sort(&compile->folders);
    return REASON_NONE;
}

struct search {
    const struct buffer *before;
    const char *top;
    struct span first_kernel, last_kernel;
    size_t count;
    struct buffer folder, bitcode; /* of the last that may be ours */
};

static void consider_folder(const char *path, void *argument)
{
    struct search *search = argument;
    struct span folder = span_of_text(path + strlen(search->top) + 1);
    struct buffer bitcode = {0};
    FILES_PATH(file);
    if (numbers_have(search->before, number_of(path)) || !name_in(file, search->top, folder, OWNER_MARK) ||
        access(file, F_OK) == 0 || !name_in(file, search->top, folder, BITCODE) || access(file, F_OK) != 0)
        return;
    /* One that cannot be read cannot be ruled out. */
    if (files_read(file, CARRIED_MAX_SIZE, &bitcode) &&
        !(holds(buffer_span(&bitcode), search->first_kernel) &&
          holds(buffer_span(&bitcode), search->last_kernel))) {
        buffer_free(&bitcode);
        return;
    }
    search->count++;
    buffer_free(&search->bitcode);
    search->bitcode = bitcode;
    buffer_truncate(&search->folder, 0);
    buffer_add_span(&search->folder, folder);
}

static bool add_file(struct buffer *fields, struct span body, const char *top, const char *path)
{
    struct buffer content = {0};
    struct span name = span_of_text(path + strlen(top) + 1);
    bool added =
        own_cache_read(top, name, &content) && carried_add(fields, body, name, buffer_span(&content));
    buffer_free(&content);
    return added;
}

static void add_files(const struct compile *compile, struct buffer *entry)
{
    const struct quirks *quirks = compile->targets->quirks;
    FILES_PATH(top);
    FILES_PATH(file);
    struct search search = {&compile->folders, .top = top};
    FIELDS_EACH (kernel, fields_find(entry_body(buffer_span(entry)), RECORD_ANSWERS)) {
        if (kernel.tag == ANSWERS_KERNEL)
            search.last_kernel = fields_find(kernel.value, ANSWERS_KERNEL_NAME);
        search.first_kernel = search.first_kernel.data ? search.first_kernel : search.last_kernel;
    }
    if (compile->targets->kind_count == 1 && !compile->folders.failed && own_cache_find(quirks, top))
        own_cache_each(top, 2, consider_folder, &search);
    struct span folder = buffer_span(&search.folder), none = {0};
    if (search.count == 1 && add_mark(quirks, top, folder, OWNER_MARK) &&
        name_in(file, "", folder, BITCODE) &&
        carried_add(entry, none, span_of_text(file + 1), buffer_span(&search.bitcode))) {
        fields_add(entry, RECORD_OWN_FOLDER, folder);
        if (name_in(file, top, folder, "build.log"))
            add_file(entry, none, top, file);
    }
    buffer_free(&search.folder);
    buffer_free(&search.bitcode);
}

/* Hits. */

/* PoCL unpacks only the files that are missing, and compiles from the bitcode that it then finds. */
static void prepare_for_binary(struct span binary, const struct quirks *quirks, const char *top)
{
    struct span folder = folder_of_binary(binary);
    struct buffer bitcode = {0};
    FILES_PATH(file);
    if (name_in(file, top, folder, BITCODE) &&
        !(files_read(file, CARRIED_MAX_SIZE, &bitcode) && holds(binary, buffer_span(&bitcode))) &&
        add_mark(quirks, top, folder, OWNER_MARK))
        unlink(file);
    buffer_free(&bitcode);
}

static enum reason restore(struct span body, const struct quirks *quirks)
{
    FILES_PATH(top);
    if (!own_cache_has_room(quirks, body.size))
        return REASON_DRIVER_CACHE_FULL;
    if (!own_cache_find(quirks, top))
        return REASON_NONE;
    FIELDS_EACH (field, body) {
        if (field.tag == RECORD_BINARY)
            prepare_for_binary(field.value, quirks, top);
    }
    if (state_of(body) != ENTRY_CARRIED) {
        carried_restore(body, quirks, top);
        return REASON_NONE;
    }
    struct span folder = folder_of(body);
    return add_mark(quirks, top, folder, OWNER_MARK) && carried_restore(body, quirks, top) &&
                   add_mark(quirks, top, folder, USE_MARK)
               ? REASON_NONE
               : REASON_DRIVER_CACHE_FULL;
}

/* With its cache off, releasing one program deletes its folder under every other user of the binary. So each
 * gets a folder of its own, as the source would have had. */
static bool adapt_binary(struct span binary, const struct quirks *quirks, struct buffer *changed)
{
    if (!own_cache_is_off(quirks))
        return true;
    buffer_add_span(changed, binary);
    struct span folder = folder_of_binary(buffer_span(changed));
    uint64_t random = process_random();
    for (size_t i = 1; folder.data && i <= FOLDER_NAME_REPLACED; i++, random /= 26)
        changed->data[folder.data - changed->data + folder.size - i] = (char)('a' + random % 26);
    return folder.data != NULL;
}

static bool used_files(struct span body, const struct quirks *quirks, uint64_t since)
{
    struct stat status;
    FILES_PATH(top);
    FILES_PATH(mark);
    return own_cache_find(quirks, top) && name_in(mark, top, folder_of(body), USE_MARK) &&
           stat(mark, &status) == 0 && written_since(&status, since);
}

/* Launches. */

static uint64_t carries(struct span body)
{
    struct span folder = folder_of(body);
    return folder.size ? digest_short(folder.data, folder.size) | 1 : 0;
}

/* A binary lists its files by their paths from the program's folder. */
static bool is_in_binary(struct span body, struct span name)
{
    struct span binary = fields_find(body, RECORD_BINARY), folder = folder_of_binary(binary);
    return folder.data && name.size > folder.size &&
           (quirks_match_any("*/" BITCODE " */build.log */0-0-0/*", name) ||
            holds(binary, span_of(name.data + folder.size, name.size - folder.size)));
}

/* PoCL moves a finished file into its folder. So one that is younger than the folder was changed later. */
static bool was_made_since(const char *path, uint64_t since)
{
    struct stat file, folder;
    FILES_PATH(parent);
    return lstat(path, &file) == 0 && written_since(&file, since) &&
           files_path(parent, "%.*s", (int)(strrchr(path, '/') - path), path) && stat(parent, &folder) == 0 &&
           written_since(&folder, clock_from_timespec(file.st_mtim));
}

struct harvest {
    const struct backend_look *look;
    const char *top;
    struct span body;
    struct buffer fields;
    size_t added, left;
};

/* A file that was there before our build may be damaged, and we did not see it being made. */
static void harvest_file(const char *path, void *argument)
{
    struct harvest *harvest = argument;
    struct span name = span_of_text(path + strlen(harvest->top) + 1);
    if (!own_cache_carries(harvest->look->quirks, name) || carried_find(harvest->body, name).data ||
        is_in_binary(harvest->body, name))
        return;
    if (was_made_since(path, harvest->look->since))
        harvest->added += add_file(&harvest->fields, harvest->body, harvest->top, path);
    else
        harvest->left++;
}

/* The shapes that an entry lists need no more looks, in any run. */
static void add_new_shapes(struct buffer *fields, struct span body, struct span shapes)
{
    struct buffer known = {0}, fresh = {0};
    FIELDS_EACH (field, body) {
        if (field.tag == RECORD_SHAPES)
            buffer_add_span(&known, field.value);
    }
    numbers_sort(&known);
    for (size_t at = 0; at < shapes.size; at += sizeof(uint64_t)) {
        if (!numbers_have(&known, *(const uint64_t *)(shapes.data + at)))
            buffer_add(&fresh, shapes.data + at, sizeof(uint64_t));
    }
    if (fresh.size)
        fields_add(fields, RECORD_SHAPES, buffer_span(&fresh));
    buffer_free(&known);
    buffer_free(&fresh);
}

static size_t save(const struct backend_look *look)
{
    struct update update;
    FILES_PATH(top);
    FILES_PATH(folder);
    if (!own_cache_find(look->quirks, top))
        return 0;
    struct harvest harvest = {look, top, .body = update_begin(&update, look->key)};
    /* The entry may be gone, or be that of another compile, with another folder. */
    if (carries(harvest.body) == look->place && name_in(folder, top, folder_of(harvest.body), "")) {
        folder[strlen(folder) - 1] = '\0';
        own_cache_each(folder, 3, harvest_file, &harvest);
        if (!harvest.left && (look->is_sure || harvest.added >= look->awaited))
            add_new_shapes(&harvest.fields, harvest.body, look->shapes);
        if (!carried_store(&update, &harvest.fields, harvest.added))
            harvest.added = 0;
    }
    update_end(&update);
    buffer_free(&harvest.fields);
    return harvest.added;
}

static void keep(struct buffer *entry, struct span old)
{
    struct span body = entry_body(buffer_span(entry));
    struct buffer kept = {0};
    if (!carries(body) || carries(body) != carries(old))
        return;
    FIELDS_EACH (field, old) {
        if (field.tag == RECORD_SHAPES ||
            (field.tag == RECORD_FILE && !is_in_binary(body, fields_find(field.value, PAIR_NAME))))
            fields_add(&kept, field.tag, field.value);
    }
    buffer_add_span(entry, buffer_span(&kept));
    entry->failed |= kept.failed;
    buffer_free(&kept);
}

const struct backend backend_pocl = {
    .job = JOB_BINARY,
    .before_compile = before_compile,
    .after_compile = after_compile,
    .add_files = add_files,
    .restore = restore,
    .adapt_binary = adapt_binary,
    .used_files = used_files,
    .carries = carries,
    .save = save,
    .keep = keep,
};
