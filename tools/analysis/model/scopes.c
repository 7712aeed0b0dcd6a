#include "tools/analysis/model/scopes.h"

#define MOST_SCOPES 200000
#define MOST_LEVELS 64

/* A link in a chain of ranges. The chain's head has the row of the commands' variant or kind of transfer. */
struct scope {
    const struct scope *rest;
    struct operation *row;
    uint64_t commands;
    struct sum timed;
};

static guint hash_scope(const void *key)
{
    const struct scope *scope = key;
    return g_direct_hash(scope->rest) * 31 + g_direct_hash(scope->row);
}

static gboolean same_scope(const void *a, const void *b)
{
    const struct scope *left = a, *right = b;
    return left->rest == right->rest && left->row == right->row;
}

GHashTable *scopes_new(void)
{
    return g_hash_table_new_full(hash_scope, same_scope, g_free, NULL);
}

static struct scope *extend(GHashTable *scopes, const struct scope *rest, struct operation *row)
{
    struct scope wanted = {.rest = rest, .row = row}, *scope = g_hash_table_lookup(scopes, &wanted);
    if (!scope && g_hash_table_size(scopes) < MOST_SCOPES)
        g_hash_table_add(scopes, scope = g_memdup(&wanted, sizeof wanted));
    return scope;
}

struct scope *scopes_enter(GHashTable *scopes, struct operations *ranges, const struct command *command,
                           struct operation *subject)
{
    struct range *open[MOST_LEVELS];
    size_t count = playback_open_ranges(command, open, MOST_LEVELS);
    struct scope *scope = NULL;
    for (size_t i = 0; i < count; i++) {
        open[i]->state = open[i]->state ?: operations_find_in(ranges, open[i]->name, open[i]->domain);
        scope = extend(scopes, scope, open[i]->state) ?: scope;
    }
    if (scope && (scope = extend(scopes, scope, subject)))
        scope->commands++;
    return scope;
}

void scopes_add_run(struct scope *scope, double ns)
{
    if (scope)
        sum_add(&scope->timed, ns);
}

void scopes_conclude(GHashTable *scopes)
{
    g_autoptr(GList) all = g_hash_table_get_keys(scopes);
    for (const GList *link = all; link; link = link->next) {
        const struct scope *scope = link->data;
        if (!scope->commands)
            continue;
        double untimed = (double)(scope->commands - scope->timed.count);
        double ns = scope->timed.ns + untimed * operation_untimed_run_ns(scope->row);
        for (const struct scope *range = scope->rest; range; range = range->rest)
            range->row->enqueued_ns += ns;
    }
}
