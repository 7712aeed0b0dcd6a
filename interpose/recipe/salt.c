#include "recipe/salt.h"

#include "base/clock.h"
#include "base/process.h"
#include "base/settings.h"
#include "driver/own_cache.h"
#include "driver/variables.h"

#include <stdatomic.h>
#include <string.h>

#define PREFIX "-DCLSHIM_SALT_"

static atomic_bool was_used;

struct digest salt_choose(const struct recipe *recipe, bool has_files, bool is_stored,
                          const struct quirks *quirks)
{
    static _Atomic uint64_t count;
    /* A header that is gone counts too, as the cache may remember it, and so does one of Clang's own. */
    bool may_be_stale =
        quirks->overlooks_headers && recipe->source.data &&
        (has_files || span_contains(recipe->source, "include") || (is_stored && quirks->implied_headers));
    bool may_be_damaged = is_stored && quirks->own_cache.folders && !quirks->own_cache.checks_files &&
                          (recipe->source.data || quirks->shares_folders) && !own_cache_is_off(quirks);
    if (settings.cache == CACHE_READONLY || !(may_be_stale || may_be_damaged))
        return (struct digest){{0}};
    const uint64_t unique[] = {clock_wall(), process_random(), ++count};
    return digest_of(span_of(unique, sizeof unique));
}

bool salt_is_set(struct digest salt)
{
    return !digest_equal(salt, (struct digest){{0}});
}

/* Whether a word after these options could become the value of the last one, or part of it. */
static bool may_be_unfinished(struct span options)
{
    struct span last = {0};
    for (struct span rest = options, word; span_split(&rest, " \t\r\n", &word);)
        last = word;
    size_t quotes = 0;
    for (size_t i = 0; i < options.size; i++)
        quotes += options.data[i] == '"' || options.data[i] == '\'';
    return quotes % 2 || span_contains(last, "\\") ||
           (span_starts_with(last, "-") && !quirks_match_any("-D?* -I?* -cl-* -w -W?* -g", last));
}

/* At the end if it can, so that a log numbers the application's definitions as it does without it. */
void salt_add(struct buffer *out, struct digest salt, struct span options, const struct quirks *quirks)
{
    struct span variables = span_of_text(quirks->option_variables), value;
    bool is_last = !salt_is_set(salt) || !may_be_unfinished(options);
    if (is_last && options.data)
        buffer_add_span(out, options);
    if (!salt_is_set(salt))
        return;
    was_used = true;
    buffer_printf(out, "%s" PREFIX "%s", out->size ? " " : "", digest_text(salt).text);
    if (!options.data && quirks->default_words && !variables_next_value(&variables, &value))
        buffer_printf(out, "=%s", quirks->default_words);
    if (!is_last) {
        buffer_add(out, " ", 1);
        buffer_add_span(out, options);
    }
}

void salt_remove(struct buffer *options)
{
    char *salt = options->size ? memmem(options->data, options->size, PREFIX, strlen(PREFIX)) : NULL;
    if (!salt)
        return;
    char *end = salt + strcspn(salt, " ");
    if (salt > options->data)
        salt--;
    else
        end += *end == ' ';
    memmove(salt, end, (size_t)(options->data + options->size - end));
    buffer_truncate(options, options->size - (size_t)(end - salt));
}

bool salt_was_used(void)
{
    return was_used;
}
