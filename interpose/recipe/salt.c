#include "recipe/salt.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/settings.h"
#include "driver/own_cache.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "-DCLSHIM_SALT_"
#define SALT_SIZE (sizeof PREFIX - 1 + 2 * sizeof(struct digest))

static _Atomic uint64_t given;

static bool name_mark(char path[PATH_MAX], const struct recipe *recipe, const struct quirks *quirks)
{
    FILES_PATH(top);
    struct digest build = digest_pair(digest_of(recipe->source), digest_of(recipe->options));
    return own_cache_find(quirks, top) &&
           files_path(path, "%s/" SALT_MARKS "/%s", top, digest_text(build).text);
}

static bool cache_may_mislead(const struct recipe *recipe, const struct quirks *quirks)
{
    FILES_PATH(path);
    return quirks->overlooks_headers || (name_mark(path, recipe, quirks) && access(path, F_OK) == 0);
}

void salt_mark_disturbed(const struct recipe *recipe, const struct quirks *quirks)
{
    FILES_PATH(path);
    if (recipe->source.data && !cache_may_mislead(recipe, quirks) && name_mark(path, recipe, quirks) &&
        files_make_parents(path, 0700))
        mkdir(path, 0700);
}

bool salt_add(struct buffer *options, const struct recipe *recipe, bool has_files,
              const struct quirks *quirks)
{
    if (!recipe->source.data || settings.cache == CACHE_READONLY)
        return false;
    /* A header that is gone counts too: the driver's cache may remember it. */
    if ((!has_files && !span_contains(recipe->source, "include")) || !cache_may_mislead(recipe, quirks))
        return false;
    const uint64_t unique[] = {clock_wall(), (uint64_t)getpid(), ++given};
    /* In front, where no unfinished option of the application's can take it as its value. */
    buffer_printf(options, PREFIX "%s%s", digest_text(digest_of(span_of(unique, sizeof unique))).text,
                  recipe->options.size ? " " : "");
    buffer_add_span(options, recipe->options);
    return !options->failed;
}

void salt_remove(struct buffer *options)
{
    char *salt = options->size ? memmem(options->data, options->size, PREFIX, strlen(PREFIX)) : NULL;
    size_t left = salt ? options->size - (size_t)(salt - options->data) : 0;
    if (left < SALT_SIZE)
        return;
    size_t size = SALT_SIZE + (salt[SALT_SIZE] == ' ');
    memmove(salt, salt + size, left - size);
    buffer_truncate(options, options->size - size);
}

bool salt_was_used(void)
{
    return given != 0;
}
