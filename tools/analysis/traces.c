#include "tools/analysis/traces.h"

#include "tools/cli.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_LEVELS 64

struct search {
    struct traces *traces;
    /* Links are followed, so a folder can be met twice. */
    GHashTable *seen;
    GHashTable *by_identity;
};

static void add_part(struct search *search, const char *folder)
{
    char *identity = ctf_identity(folder);
    GPtrArray *parts = g_hash_table_lookup(search->by_identity, identity);
    if (!parts) {
        parts = g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_add(search->traces->all, parts);
    }
    g_hash_table_insert(search->by_identity, identity, parts);
    g_ptr_array_add(parts, g_strdup(folder));
}

static int is_entry(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static void search_folder(struct search *search, const char *folder, int level)
{
    GPtrArray *problems = search->traces->problems;
    struct stat status;
    if (stat(folder, &status) != 0 || !S_ISDIR(status.st_mode) ||
        !g_hash_table_add(search->seen,
                          g_strdup_printf("%jx:%jx", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino)))
        return;
    if (level > MOST_LEVELS) {
        g_ptr_array_add(problems, g_strdup_printf("%s is more than %d folders deep", folder, MOST_LEVELS));
        return;
    }
    g_autofree char *metadata = g_build_filename(folder, "metadata", NULL);
    if (g_file_test(metadata, G_FILE_TEST_IS_REGULAR)) {
        if (access(metadata, R_OK) == 0)
            add_part(search, folder);
        else
            g_ptr_array_add(problems, g_strdup_printf("cannot read %s: %m", metadata));
    }
    struct dirent **entries;
    int count = scandir(folder, &entries, is_entry, versionsort);
    if (count < 0) {
        g_ptr_array_add(problems, g_strdup_printf("cannot read %s: %m", folder));
        return;
    }
    for (int i = 0; i < count; i++) {
        g_autofree char *path = g_build_filename(folder, entries[i]->d_name, NULL);
        if (entries[i]->d_type != DT_REG)
            search_folder(search, path, level + 1);
        free(entries[i]);
    }
    free(entries);
}

bool traces_find(struct traces *traces, const char *folder)
{
    struct stat status;
    if (stat(folder, &status) != 0) {
        cli_fail("cannot read %s: %m", folder);
        return false;
    }
    if (!S_ISDIR(status.st_mode)) {
        cli_fail("%s is not a folder; name the folder that the trace was recorded into", folder);
        return false;
    }
    if (!ctf_start())
        return false;
    traces->all = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    traces->problems = g_ptr_array_new_with_free_func(g_free);
    struct search search = {traces, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    search_folder(&search, folder, 0);
    g_hash_table_destroy(search.seen);
    g_hash_table_destroy(search.by_identity);
    return true;
}

void traces_free(struct traces *traces)
{
    g_ptr_array_unref(traces->all);
    g_ptr_array_unref(traces->problems);
}
