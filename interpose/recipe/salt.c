#include "recipe/salt.h"

#include "base/clock.h"
#include "base/settings.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "-DCLSHIM_SALT_"
#define SALT_SIZE (sizeof PREFIX - 1 + 2 * sizeof(struct digest))

static _Atomic uint64_t given;

bool salt_add(struct buffer *options, const struct recipe *recipe, bool has_files,
              const struct targets *targets)
{
    unsigned long version = strtoul(targets_describe(targets, 0)->driver_version, NULL, 10);
    if (!recipe->source.data || version >= targets->quirks->stale_headers_before ||
        settings.cache == CACHE_READONLY)
        return false;
    /* A header that is gone counts too: the driver's cache may remember it. */
    if (!has_files && !span_contains(recipe->source, "include"))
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
