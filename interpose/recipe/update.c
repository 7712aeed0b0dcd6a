#include "recipe/update.h"

#include "base/log.h"
#include "base/settings.h"
#include "jobs/worker.h"
#include "store/store.h"
#include "store/usage.h"

#define PATIENCE (200 * MILLISECOND)

/* Not the key's own claim, which is held for a whole compile. */
static struct update lock(struct digest key)
{
    return (struct update){key, .claim = claim_take(digest_pair(key, key), PATIENCE)};
}

struct span update_begin(struct update *update, struct digest key)
{
    *update = lock(key);
    update->is_own = store_read(key, &update->entry) == REASON_NONE;
    bool found = update->is_own || store_search(key, &update->entry) == REASON_NONE;
    return found ? entry_body(buffer_span(&update->entry)) : span_of(NULL, 0);
}

/* No worker is started just for this. */
void update_keep_within_limit(void)
{
    if (usage_is_over_limit() &&
        !(worker_was_started() && worker_tell(&(struct worker_message){.request = WORKER_PRUNE})))
        usage_prune(settings.cache_max_size, 0);
}

static bool conclude(const struct update *update, bool written)
{
    if (written)
        update_keep_within_limit();
    else
        log_note("%s: not stored: %m", digest_text(update->key).text);
    return written;
}

bool update_add(struct update *update, const struct buffer *fields)
{
    if (fields->failed || !update->entry.size || (update->claim.waited && !update->claim.held))
        return false;
    struct buffer addition = {0};
    entry_begin(&addition);
    buffer_add_span(&addition, buffer_span(fields));
    buffer_add_span(&update->entry, buffer_span(fields));
    bool written = entry_seal(&addition, update->key) && entry_seal(&update->entry, update->key) &&
                   ((update->is_own && store_append(buffer_span(&addition))) ||
                    store_write(buffer_span(&update->entry)));
    buffer_free(&addition);
    return conclude(update, written);
}

bool update_replace(struct update *update, struct buffer *entry)
{
    return conclude(update, entry_seal(entry, update->key) && store_write(buffer_span(entry)));
}

void update_end(struct update *update)
{
    claim_drop(&update->claim);
    buffer_free(&update->entry);
}

bool update_put(struct digest key, struct buffer *entry)
{
    struct update update = lock(key);
    bool written = update_replace(&update, entry);
    update_end(&update);
    return written;
}
