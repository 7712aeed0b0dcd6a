#include "tools/commands/history.h"

#include "recipe/record.h"
#include "store/entry.h"
#include "tools/commands/changes.h"
#include "tools/commands/describe.h"

#include <glib.h>

struct build {
    struct digest key;
    uint64_t created;
    struct buffer manifest;
    GArray *traits; /* NULL until it is first compared */
};

/* Builds that may be compared with each other. */
struct family {
    GPtrArray *builds;
    bool sorted; /* newest first */
};

struct history {
    GPtrArray *builds;
    /* Families, by the digest of the program's text, and by that of its kernels' names. */
    GHashTable *by_text;
    GHashTable *by_kernels;
    /* A note does not name its kernels, so this leads from its key to its entry's family in `by_kernels`. */
    GHashTable *by_key;
};

static void free_build(void *data)
{
    struct build *build = data;
    buffer_free(&build->manifest);
    g_clear_pointer(&build->traits, g_array_unref);
    g_free(build);
}

static void free_family(void *family)
{
    g_ptr_array_unref(((struct family *)family)->builds);
    g_free(family);
}

struct history *history_new(void)
{
    struct history *history = g_new(struct history, 1);
    *history = (struct history){g_ptr_array_new_with_free_func(free_build),
                                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_family),
                                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_family),
                                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return history;
}

void history_free(struct history *history)
{
    g_ptr_array_unref(history->builds);
    g_hash_table_unref(history->by_text);
    g_hash_table_unref(history->by_kernels);
    g_hash_table_unref(history->by_key);
    g_free(history);
}

static struct family *join(GHashTable *families, struct digest name, struct build *build)
{
    struct family *family = g_hash_table_lookup(families, digest_text(name).text);
    if (!family) {
        family = g_new0(struct family, 1);
        family->builds = g_ptr_array_new();
        g_hash_table_insert(families, g_strdup(digest_text(name).text), family);
    }
    g_ptr_array_add(family->builds, build);
    return family;
}

void history_add(struct history *history, struct span sealed)
{
    struct span body = entry_body(sealed), kernels = describe_kernel_names(body);
    struct span manifest = fields_find(body, RECORD_MANIFEST);
    struct build *build = g_new0(struct build, 1);
    build->key = entry_key(sealed);
    build->created = fields_number(body, RECORD_CREATED);
    buffer_add_span(&build->manifest, manifest);
    g_ptr_array_add(history->builds, build);
    join(history->by_text, changes_program(manifest), build);
    if (kernels.size)
        g_hash_table_insert(history->by_key, g_strdup(digest_text(build->key).text),
                            join(history->by_kernels, digest_of(kernels), build));
}

static int newest_first(const void *left, const void *right)
{
    const struct build *a = *(struct build *const *)left, *b = *(struct build *const *)right;
    return (a->created < b->created) - (a->created > b->created);
}

/* Of builds that are equally near, the newest. */
static const struct build *nearest(struct family *family, struct span note, const GArray *traits)
{
    if (!family)
        return NULL;
    if (!family->sorted)
        g_ptr_array_sort(family->builds, newest_first);
    family->sorted = true;
    uint64_t time = fields_number(entry_body(note), RECORD_CREATED);
    const struct build *best = NULL;
    size_t least = SIZE_MAX;
    /* Nothing is nearer than one change. */
    for (guint i = 0; i < family->builds->len && least > 1; i++) {
        struct build *build = family->builds->pdata[i];
        if (build->created >= time || digest_equal(build->key, entry_key(note)))
            continue;
        if (!build->traits)
            build->traits = changes_traits(buffer_span(&build->manifest));
        size_t distance = changes_distance(build->traits, traits, least);
        if (distance < least) {
            best = build;
            least = distance;
        }
    }
    return best;
}

json_t *history_changes(struct history *history, struct span note)
{
    struct span manifest = fields_find(entry_body(note), RECORD_MANIFEST);
    g_autoptr(GArray) traits = changes_traits(manifest);
    struct digest_text text = digest_text(changes_program(manifest)), key = digest_text(entry_key(note));
    const struct build *build = nearest(g_hash_table_lookup(history->by_text, text.text), note, traits);
    if (!build)
        build = nearest(g_hash_table_lookup(history->by_key, key.text), note, traits);
    return build ? changes_between(buffer_span(&build->manifest), manifest) : NULL;
}
