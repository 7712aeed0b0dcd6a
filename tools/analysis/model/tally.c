#include "tools/analysis/model/tally.h"

#include "tools/analysis/model/document.h"

#include <inttypes.h>

struct amount {
    const void *key; /* an origin or a site */
    double calls;
    double ns;
    double bytes;
    double timed;
    double device_ns;
    bool estimated;
};

static void add(GHashTable **table, const void *key, const struct amount *more, double part)
{
    *table = *table ?: g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct amount *amount = g_hash_table_lookup(*table, key);
    if (!amount)
        g_hash_table_insert(*table, (void *)key, amount = g_new0(struct amount, 1));
    amount->key = key;
    amount->calls += part * more->calls;
    amount->ns += part * more->ns;
    amount->bytes += part * more->bytes;
    amount->timed += part * more->timed;
    amount->device_ns += part * more->device_ns;
    amount->estimated |= more->estimated;
}

static GList *amounts_in(GHashTable *table)
{
    return table ? g_hash_table_get_values(table) : NULL;
}

void tally_add(struct tally *tally, struct origin *origin, double ns, double bytes)
{
    if (origin)
        add(&tally->by_origin, origin, &(struct amount){.calls = 1, .ns = ns, .bytes = bytes}, 1);
}

void tally_add_run(struct tally *tally, struct origin *origin, double ns)
{
    if (origin)
        add(&tally->by_origin, origin, &(struct amount){.timed = 1, .device_ns = ns}, 1);
}

void tally_estimate_untimed(struct tally *tally, double ns)
{
    g_autoptr(GList) amounts = amounts_in(tally->by_origin);
    for (const GList *link = amounts; link && ns > 0; link = link->next) {
        struct amount *amount = link->data;
        amount->device_ns += (amount->calls - amount->timed) * ns;
        amount->timed = amount->calls;
    }
}

void tally_merge(struct tally *tally, const struct tally *other)
{
    g_autoptr(GList) amounts = amounts_in(other->by_origin);
    for (const GList *link = amounts; link; link = link->next)
        add(&tally->by_origin, ((struct amount *)link->data)->key, link->data, 1);
}

void tally_free(struct tally *tally)
{
    g_clear_pointer(&tally->by_origin, g_hash_table_destroy);
}

static void divide_among_sites(GHashTable **by_site, struct amount amount)
{
    static const struct site unknown;
    const struct origin *single = amount.key, *origin = single->whole;
    if (single != origin && single->site) {
        add(by_site, single->site, &amount, 1);
        return;
    }
    bool all_seen = origin->stacks == origin->calls;
    amount.estimated = origin->parts->len <= 1 ? !origin->is_caller && !all_seen
                                               : !all_seen || amount.calls < (double)origin->calls;
    if (!origin->stacks)
        add(by_site, origin->site ?: &unknown, &amount, 1);
    for (guint i = 0; i < origin->parts->len; i++) {
        const struct origin_part *part = &g_array_index(origin->parts, struct origin_part, i);
        add(by_site, part->site, &amount, part->weight / origin->weight);
    }
}

static int in_order(const void *a, const void *b, void *order)
{
    const struct amount *left = a, *right = b;
    const struct site *one = left->key, *other = right->key;
    enum tally_order by = *(enum tally_order *)order;
    int first = by == TALLY_BY_TIME    ? document_larger_first(left->ns, right->ns)
                : by == TALLY_BY_BYTES ? document_larger_first(left->bytes, right->bytes)
                : by == TALLY_LAUNCHES
                    ? 0
                    : document_larger_first(MAX(left->ns, left->device_ns), MAX(right->ns, right->device_ns));
    first = first ?: document_larger_first(left->calls, right->calls);
    first = first ?: g_strcmp0(one->symbol.file, other->symbol.file);
    return first
               ?: document_larger_first((double)other->offset + other->symbol.line,
                                        (double)one->offset + one->symbol.line);
}

static json_t *describe(const struct amount *amount, bool launches)
{
    const struct site *site = amount->key;
    double calls = MAX(amount->calls, 1);
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:b, s:o}", "function",
                     document_text_or_null(site->symbol.function), "file",
                     document_text_or_null(site->symbol.file), "line",
                     site->symbol.file ? json_integer(site->symbol.line) : json_null(), "object",
                     document_text_or_null(site->object), "offset",
                     site->object ? json_sprintf("0x%" PRIx64, site->offset) : json_null(), "launches",
                     document_integer(launches ? calls : 0), "calls", document_integer(calls), "total_ns",
                     document_integer(amount->ns), "bytes", document_integer(amount->bytes), "estimated",
                     amount->estimated, "device_ns",
                     amount->timed > 0 ? document_integer(amount->device_ns) : json_null());
}

json_t *tally_sites(const struct tally *tally, enum tally_order order)
{
    g_autoptr(GHashTable) by_site = NULL;
    g_autoptr(GList) origins = amounts_in(tally->by_origin);
    for (const GList *link = origins; link; link = link->next)
        divide_among_sites(&by_site, *(struct amount *)link->data);
    g_autoptr(GList) sites = g_list_sort_with_data(amounts_in(by_site), in_order, &order);
    json_t *array = json_array();
    for (const GList *link = sites; link; link = link->next)
        json_array_append_new(array, describe(link->data, order <= TALLY_LAUNCHES_BY_TIME));
    return array;
}

json_t *tally_sites_of_call(struct origin *origin, enum tally_order order)
{
    struct tally one = {0};
    tally_add(&one, origin, 0, 0);
    json_t *sites = tally_sites(&one, order);
    tally_free(&one);
    return sites;
}
