#include "tools/analysis/read/traces.h"

#include "tools/analysis/read/metadata.h"
#include "tools/common/cli.h"

#include <dirent.h>
#include <sys/stat.h>

#define MOST_LEVELS 64

struct search {
    struct traces *traces;
    /* Links are followed, so a folder can be met twice. */
    GHashTable *seen;
    GHashTable *by_identity;
    /* The names of the rank-N folders below the one that was asked for. */
    GHashTable *ranks;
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

static void examine(struct search *search, const char *folder)
{
    char *problem = metadata_problem(folder);
    if (problem)
        g_ptr_array_add(search->traces->problems, problem);
    else
        add_part(search, folder);
}

static int is_child(const struct dirent *item)
{
    return strcmp(item->d_name, ".") != 0 && strcmp(item->d_name, "..") != 0;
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
    if (g_file_test(metadata, G_FILE_TEST_IS_REGULAR))
        examine(search, folder);
    struct dirent **items;
    int count = scandir(folder, &items, is_child, versionsort);
    if (count < 0) {
        g_ptr_array_add(problems, g_strdup_printf("cannot read %s: %m", folder));
        return;
    }
    for (int i = 0; i < count; i++) {
        g_autofree char *path = g_build_filename(folder, items[i]->d_name, NULL);
        if (strcmp(items[i]->d_name, LOGBOOK_FILE) == 0)
            logbook_add(&search->traces->logbook, path);
        if (g_str_has_prefix(items[i]->d_name, "rank-"))
            g_hash_table_add(search->ranks, g_strdup(items[i]->d_name));
        if (items[i]->d_type != DT_REG)
            search_folder(search, path, level + 1);
        free(items[i]);
    }
    free(items);
}

static GHashTable *new_names(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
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
    *traces = (struct traces){.all = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
                              .problems = g_ptr_array_new_with_free_func(g_free)};
    struct search search = {traces, new_names(), new_names(), new_names()};
    search_folder(&search, folder, 0);
    /* If the user named one rank's own folder, the other ranks are not reported as absent. */
    guint ranks = g_hash_table_size(search.ranks);
    if (ranks > 0 && ranks < traces->logbook.ranks)
        traces->logbook.gaps[GAP_RANK_ABSENT] = traces->logbook.ranks - ranks;
    traces->recording = logbook_describe(&traces->logbook);
    g_hash_table_destroy(search.seen);
    g_hash_table_destroy(search.by_identity);
    g_hash_table_destroy(search.ranks);
    return true;
}

void traces_free(struct traces *traces)
{
    json_decref(traces->recording);
    logbook_free(&traces->logbook);
    g_ptr_array_unref(traces->all);
    g_ptr_array_unref(traces->problems);
}
