#include "tools/analysis/read/traces.h"

#include "base/files.h"
#include "tools/common/cli.h"

#include <dirent.h>
#include <sys/stat.h>

#define MOST_LEVELS 64
#define LARGEST_METADATA (256 << 20)
#define METADATA_MAGIC 0x75d11d57

/* Of each packet in a metadata file that is not plain text. Sizes are in bits, in the writer's byte order. */
struct __attribute__((packed)) metadata_header {
    uint32_t magic;
    uint8_t uuid_and_checksum[20];
    uint32_t content_size;
    uint32_t packet_size;
    uint8_t schemes_and_version[5];
};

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

/* libbabeltrace2 2.0 loops for ever on a metadata packet that is cut short. */
static bool packets_are_whole(struct span rest)
{
    struct metadata_header header;
    if (rest.size < sizeof header)
        return true;
    memcpy(&header, rest.data, sizeof header);
    bool swapped = header.magic == __builtin_bswap32(METADATA_MAGIC);
    if (!swapped && header.magic != METADATA_MAGIC)
        return true;
    while (rest.size >= sizeof header) {
        memcpy(&header, rest.data, sizeof header);
        size_t content = (swapped ? __builtin_bswap32(header.content_size) : header.content_size) / 8;
        size_t packet = (swapped ? __builtin_bswap32(header.packet_size) : header.packet_size) / 8;
        if (content < sizeof header || content > packet || content > rest.size)
            return false;
        packet = MIN(packet, rest.size);
        rest = span_of(rest.data + packet, rest.size - packet);
    }
    return rest.size == 0;
}

static void examine(struct search *search, const char *folder, const char *metadata)
{
    GPtrArray *problems = search->traces->problems;
    struct buffer content = {0};
    if (!files_read(metadata, LARGEST_METADATA, &content))
        g_ptr_array_add(problems, g_strdup_printf("cannot read %s: %m", metadata));
    else if (!packets_are_whole(buffer_span(&content)))
        g_ptr_array_add(problems,
                        g_strdup_printf("the trace in %s is damaged: its metadata is cut short", folder));
    else
        add_part(search, folder);
    buffer_free(&content);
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
        examine(search, folder, metadata);
    struct dirent **items;
    int count = scandir(folder, &items, is_child, versionsort);
    if (count < 0) {
        g_ptr_array_add(problems, g_strdup_printf("cannot read %s: %m", folder));
        return;
    }
    for (int i = 0; i < count; i++) {
        g_autofree char *path = g_build_filename(folder, items[i]->d_name, NULL);
        if (items[i]->d_type != DT_REG)
            search_folder(search, path, level + 1);
        free(items[i]);
    }
    free(items);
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
