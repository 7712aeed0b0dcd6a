#include "tools/worker/copies.h"

#include "recipe/omissions.h"
#include "tools/common/paths.h"
#include "tools/worker/scratch.h"

#include <glib.h>
#include <string.h>
#include <unistd.h>

/* ".." stops at the root, as it does at "/". */
static char *copy_path(const char *root, const char *directory, const char *path, size_t size)
{
    g_autofree char *part = g_strndup(path, size);
    g_autofree char *whole = paths_absolute(part, directory);
    return g_build_filename(root, whole, NULL);
}

static bool write_header(const char *root, const char *directory, struct span header)
{
    struct span name = fields_find(header, PAIR_NAME), content = fields_find(header, PAIR_VALUE);
    /* "a/../b.h" needs the folder "a" too. */
    for (size_t size = 1; size < name.size; size++) {
        g_autofree char *folder = name.data[size] == '/' ? copy_path(root, directory, name.data, size) : NULL;
        if (folder && g_mkdir_with_parents(folder, 0700) != 0)
            return false;
    }
    g_autofree char *path = name.size ? copy_path(root, directory, name.data, name.size) : NULL;
    return path && g_file_set_contents(path, content.size ? content.data : "", (gssize)content.size, NULL);
}

bool copies_lay_out(struct span job, struct recipe *recipe, struct buffer *options)
{
    g_autofree char *directory = span_copy(fields_find(job, JOB_DIRECTORY));
    if (!directory || *directory != '/' || !fields_find(job, JOB_HEADER).data || !scratch_folder())
        return false;
    /* It stands for "/". */
    g_autofree char *root = g_build_filename(scratch_folder(), "headers", NULL);
    g_autofree char *here = copy_path(root, directory, ".", 1);
    scratch_empty(root);
    if (g_mkdir_with_parents(here, 0700) != 0)
        return false;
    FIELDS_EACH (header, job) {
        if (header.tag == JOB_HEADER && !write_header(root, directory, header.value))
            return false;
    }
    struct span manifest = fields_find(job, RECORD_MANIFEST);
    if (fields_find(manifest, MANIFEST_LOOKUPS).data) {
        omissions_move(fields_find(manifest, MANIFEST_OPTIONS), recipe->options, root, options);
        recipe->options = buffer_span(options);
    }
    return !options->failed && chdir(here) == 0;
}
