#include "tools/ahead/recipes.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "recipe/runs.h"
#include "store/store.h"

#include <sys/stat.h>

#define STORING_TIME (5 * SECOND)
#define DAY (24 * 3600 * SECOND)

/* What is known of all the entries that one item stands for. */
struct candidate {
    struct recipes_item item;
    uint64_t source;
    uint64_t program;             /* the same for edits of one program; 0 if that cannot be told */
    uint64_t created, first_used; /* of the earliest, which an application made */
    uint32_t run;                 /* the latest that built it, or 0 */
};

struct search {
    struct recipes_filter filter;
    GHashTable *by_identity;
    GHashTable *by_key, *times; /* each entry's candidate, and its last use */
};

static void *slot_for(struct digest key)
{
    return GSIZE_TO_POINTER(digest_short(&key, sizeof key));
}

static uint64_t mix(uint64_t number, struct span bytes)
{
    const uint64_t both[] = {number, digest_short(bytes.data, bytes.size)};
    return digest_short(both, sizeof both);
}

static uint64_t identify(struct span body, const struct recipe *recipe, uint64_t *variables)
{
    struct span manifest = fields_find(body, RECORD_MANIFEST);
    uint64_t identity = runs_request_of(recipe) + recipe->subset;
    bool several_devices = fields_count(manifest, MANIFEST_DEVICE) > 1;
    FIELDS_EACH (field, manifest) {
        if (field.tag == MANIFEST_VARIABLE)
            *variables = mix(*variables, field.value);
        if (field.tag == MANIFEST_DEVICE && several_devices)
            identity = mix(identity, fields_find(field.value, PAIR_NAME));
    }
    if (fields_find(manifest, MANIFEST_FILE).data || recipe->inputs.size)
        identity = mix(identity, fields_find(body, RECORD_DIRECTORY));
    return identity + *variables;
}

static uint64_t program_of(struct span body, const struct recipe *recipe, uint64_t variables)
{
    uint64_t kernels = 0;
    FIELDS_EACH (answer, fields_find(body, RECORD_ANSWERS))
        kernels += answer.tag == ANSWERS_KERNEL ? mix(0, fields_find(answer.value, ANSWERS_KERNEL_NAME)) : 0;
    uint64_t place =
        mix(mix(variables, fields_find(body, RECORD_APPLICATION)), fields_find(body, RECORD_DIRECTORY));
    return kernels ? mix(place + kernels, recipe->options) : 0;
}

static bool is_wanted(struct span body, const char *wanted)
{
    g_autofree char *name = span_copy(fields_find(body, RECORD_APPLICATION));
    return !wanted || (name && g_ascii_strcasecmp(name, wanted) == 0);
}

static void add_entry(const char *path, struct digest key, struct span body, struct search *search)
{
    struct recipe recipe;
    struct stat status;
    if (!recipe_read(fields_find(body, RECORD_RECIPE), &recipe) || stat(path, &status) != 0 ||
        !is_wanted(body, search->filter.application))
        return;
    uint64_t variables = 0, identity = identify(body, &recipe, &variables);
    struct candidate *found = g_hash_table_lookup(search->by_identity, GSIZE_TO_POINTER(identity));
    if (!found) {
        found = g_new(struct candidate, 1);
        *found = (struct candidate){{g_strdup(path), key, variables, fields_number(body, RECORD_BUILD_NS), 0},
                                    runs_source_of(&recipe),
                                    .created = UINT64_MAX};
        g_hash_table_insert(search->by_identity, GSIZE_TO_POINTER(identity), found);
    }
    found->program = found->program ?: program_of(body, &recipe, variables);
    uint64_t created = fields_number(body, RECORD_CREATED), used = clock_from_timespec(status.st_mtim);
    /* An entry that an earlier `clshim warm` made shows a use only once it has been hit. */
    if (used > created + STORING_TIME)
        found->item.used = MAX(found->item.used, used);
    found->first_used = created < found->created ? used : found->first_used;
    found->created = MIN(found->created, created);
    g_hash_table_insert(search->by_key, slot_for(key), found);
    g_hash_table_insert(search->times, slot_for(key), GSIZE_TO_POINTER(used));
}

static void add_file(const char *path, struct digest key, void *search)
{
    struct buffer entry = {0};
    if (store_read_file(path, key, &entry) == REASON_NONE)
        add_entry(path, key, entry_body(buffer_span(&entry)), search);
    buffer_free(&entry);
}

/* Whether two runs have a source in common. With `source`, whether the second run has that one. */
static bool runs_share(struct span steps, uint32_t first, uint32_t second, uint64_t source)
{
    struct buffer sources = {0};
    bool shared = false;
    RUNS_EACH (step, steps) {
        if (step->run == first && (!source || step->source == source))
            numbers_add(&sources, step->source);
    }
    RUNS_EACH (step, steps)
        shared |= step->run == second && numbers_have(&sources, step->source);
    buffer_free(&sources);
    return shared;
}

/* Two scripts may give different programs the same kernel names. So it also takes a sign that the newer one
 * has replaced this: it stood among the same programs, or it was still in use a day later. */
static bool is_abandoned(const struct candidate *old, const struct candidate *newer, struct span steps)
{
    return newer && old->run && newer->run && old->item.used < newer->created &&
           !runs_share(steps, old->run, newer->run, old->source) &&
           (newer->item.used > old->item.used + DAY || runs_share(steps, old->run, newer->run, 0));
}

static int compare_items(const void *left, const void *right)
{
    const struct recipes_item *a = left, *b = right;
    return a->variables != b->variables ? (a->variables > b->variables) - (a->variables < b->variables)
                                        : (a->build_ns < b->build_ns) - (a->build_ns > b->build_ns);
}

static void free_item(void *item)
{
    g_free(((struct recipes_item *)item)->path);
}

GArray *recipes_choose(struct recipes_filter filter, size_t *abandoned)
{
    g_autoptr(GHashTable) by_identity = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) times = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) latest_edits = g_hash_table_new(g_int64_hash, g_int64_equal);
    store_each_file(add_file, &(struct search){filter, by_identity, by_key, times});
    struct buffer steps = {0};
    runs_read(&steps);
    RUNS_EACH (step, buffer_span(&steps)) {
        struct candidate *built = g_hash_table_lookup(by_key, slot_for(step->key));
        if (!built)
            continue;
        built->run = step->run;
        built->item.used =
            MAX(built->item.used, GPOINTER_TO_SIZE(g_hash_table_lookup(times, slot_for(step->key))));
        if (built->program)
            g_hash_table_insert(latest_edits, &built->program, built);
    }
    GArray *items = g_array_new(false, false, sizeof(struct recipes_item));
    g_array_set_clear_func(items, free_item);
    g_autoptr(GList) all = g_hash_table_get_values(by_identity);
    for (GList *link = all; link; link = link->next) {
        struct candidate *one = link->data;
        one->item.used = MAX(one->item.used, one->first_used);
        bool is_old =
            !filter.used_since &&
            is_abandoned(one, g_hash_table_lookup(latest_edits, &one->program), buffer_span(&steps));
        *abandoned += is_old;
        if (is_old || one->item.used < filter.used_since)
            free_item(&one->item);
        else
            g_array_append_val(items, one->item);
    }
    g_array_sort(items, compare_items);
    buffer_free(&steps);
    return items;
}
