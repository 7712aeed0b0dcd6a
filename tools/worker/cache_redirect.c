#include "tools/worker/cache_redirect.h"

#include "base/files.h"
#include "driver/own_cache.h"
#include "driver/variables.h"
#include "recipe/binaries.h"
#include "recipe/salt.h"
#include "store/store.h"
#include "tools/common/paths.h"
#include "tools/worker/scratch.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The application's folder, for the driver with late binaries; NULL if it has none. */
static char *original;

bool cache_redirect_begin(void)
{
    char top[PATH_MAX];
    for (unsigned i = 0; quirks_row(i); i++) {
        const struct quirks *row = quirks_row(i);
        if (!row->late_binary && !row->binary_is_ptx)
            continue;
        bool is_there = own_cache_find(row, top);
        g_autofree char *variable = g_strndup(row->own_cache.folders, strcspn(row->own_cache.folders, " "));
        /* CLSHIM_KEY_ENV may have put the variable in the key. */
        if ((is_there && !row->late_binary) || variables_steer(row, variable))
            continue;
        if (!scratch_folder())
            return false;
        if (is_there && !original)
            original = paths_absolute(top, NULL);
        setenv(variable, scratch_folder(), 1);
    }
    return true;
}

static void add_objects(struct span manifest, const struct targets *targets, int depth)
{
    struct span keys = fields_find(manifest, MANIFEST_INPUTS);
    struct digest key;
    for (size_t at = 0; depth < RECIPE_MAX_DEPTH && at + sizeof key <= keys.size; at += sizeof key) {
        struct buffer entry = {0};
        cl_int status;
        memcpy(&key, keys.data + at, sizeof key);
        if (store_search(key, &entry))
            continue;
        struct span body = entry_body(buffer_span(&entry));
        cl_program object =
            binaries_load(body, RECORD_BINARY, &(struct recipe){.step = STEP_COMPILE}, targets, &status);
        if (object)
            targets->next->clReleaseProgram(object);
        add_objects(fields_find(body, RECORD_MANIFEST), targets, depth + 1);
        buffer_free(&entry);
    }
}

void cache_redirect_add_objects(struct span manifest, const struct targets *targets)
{
    add_objects(manifest, targets, 0);
}

void cache_redirect_add_marks(void)
{
    if (!original)
        return;
    g_autofree char *marks = g_build_filename(original, SALT_MARKS, NULL);
    g_autofree char *link = g_build_filename(scratch_folder(), SALT_MARKS, NULL);
    if (access(marks, F_OK) == 0 && symlink(marks, link) != 0)
        g_clear_pointer(&original, g_free);
}

static void copy_program(const char *path, const char *name, void *quirks)
{
    struct buffer names = {0};
    own_cache_list(quirks, original, span_of_text(path + strlen(scratch_folder()) + 1), 0, &names);
    for (size_t at = 0; at < names.size; at += strlen(names.data + at) + 1) {
        struct buffer content = {0};
        if (own_cache_read(quirks, original, names.data + at, &content))
            own_cache_add(quirks, scratch_folder(), span_of_text(names.data + at), buffer_span(&content));
        buffer_free(&content);
    }
    buffer_free(&names);
}

static void copy_programs(const char *path, const char *name, void *quirks)
{
    files_each(path, copy_program, quirks);
}

void cache_redirect_add_launched(const struct quirks *quirks)
{
    if (original)
        files_each(scratch_folder(), copy_programs, (void *)quirks);
}
