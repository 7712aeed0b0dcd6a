#include "backends/carried.h"

#include "base/clock.h"
#include "base/log.h"
#include "driver/own_cache.h"
#include "recipe/recipe.h"
#include "recipe/storing.h"
#include "store/entry.h"
#include "store/recent.h"

#include <errno.h>

struct span carried_find(struct span body, struct span name)
{
    FIELDS_EACH (file, body) {
        if (file.tag == RECORD_FILE && span_equal(fields_find(file.value, PAIR_NAME), name))
            return fields_find(file.value, PAIR_VALUE);
    }
    return span_of(NULL, 0);
}

bool carried_add(struct buffer *fields, struct span body, struct span name, struct span content)
{
    size_t size = fields->size + content.size;
    FIELDS_EACH (file, body)
        size += file.tag == RECORD_FILE ? file.value.size : 0;
    bool fits = content.size && size <= CARRIED_MAX_SIZE;
    if (fits)
        recipe_add_pair(fields, RECORD_FILE, name, content);
    return fits;
}

bool carried_restore(struct span body, const struct quirks *quirks, const char *top)
{
    FIELDS_EACH (file, body) {
        if (file.tag == RECORD_FILE && !own_cache_add(quirks, top, fields_find(file.value, PAIR_NAME),
                                                      fields_find(file.value, PAIR_VALUE)))
            return false;
    }
    return true;
}

bool carried_store(struct update *update, const struct buffer *fields, size_t count)
{
    if (fields->size && !update_add(update, fields))
        return false;
    if (count) {
        log_note("%s: carries %zu more of the driver's files", digest_text(update->key).text, count);
        storing_offer(update->key);
    }
    /* So that a program which this process builds again knows of them. */
    recent_release(recent_add(&update->entry));
    return true;
}

void carried_begin_entry(struct buffer *entry, struct span manifest)
{
    entry_begin(entry);
    fields_add(entry, RECORD_MANIFEST, manifest);
    fields_add_number(entry, RECORD_CREATED, clock_wall());
    fields_add_text(entry, RECORD_APPLICATION, program_invocation_short_name);
}
