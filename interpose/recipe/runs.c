#include "recipe/runs.h"

#include "base/numbers.h"
#include "base/settings.h"
#include "recipe/omissions.h"
#include "store/folder.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NAME "runs"
#define COMPACT_AT ((size_t)1 << 20)
#define READ_LIMIT (4 * COMPACT_AT)

static uint64_t mix(uint64_t number, struct span bytes)
{
    const uint64_t both[] = {number, digest_short(bytes.data, bytes.size)};
    return digest_short(both, sizeof both);
}

static uint64_t source_within(const struct recipe *recipe, int depth)
{
    uint64_t source = mix(mix(recipe->step, recipe->il), recipe->ptx);
    if (recipe->source.data)
        source = mix(source, omissions_strip_name(recipe->source));
    FIELDS_EACH (item, recipe->inputs) {
        struct recipe input;
        uint64_t part = depth && recipe_read(item.value, &input) ? source_within(&input, depth - 1) : 0;
        source = mix(source, span_of(&part, sizeof part));
    }
    return source;
}

uint64_t runs_source_of(const struct recipe *recipe)
{
    return source_within(recipe, RECIPE_MAX_DEPTH);
}

uint64_t runs_request_of(const struct recipe *recipe)
{
    uint64_t request = mix(runs_source_of(recipe), recipe->options);
    return mix(mix(mix(request, recipe->constants), recipe->headers), recipe->inputs);
}

static void drop_torn_step(struct buffer *steps)
{
    buffer_truncate(steps, steps->size - steps->size % sizeof(struct run_step));
}

void runs_read(struct buffer *steps)
{
    FILES_PATH(path);
    for (struct span rest = span_of_text(settings.shared_dirs), folder; span_split(&rest, ":", &folder);) {
        if (files_path(path, "%.*s/" NAME, (int)folder.size, folder.data))
            files_read(path, READ_LIMIT, steps);
        drop_torn_step(steps);
    }
    folder_read(NAME, READ_LIMIT, steps);
    drop_torn_step(steps);
}

/* Keeps each source's latest run, and of those the steps that fill half of the file's limit. */
static void compact(struct span added)
{
    struct buffer all = {0}, sources = {0}, runs = {0};
    folder_read(NAME, READ_LIMIT, &all);
    drop_torn_step(&all);
    buffer_add_span(&all, added);
    drop_torn_step(&all);
    struct run_step *steps = (struct run_step *)all.data;
    size_t count = all.size / sizeof *steps, first = count;
    for (size_t i = count; i-- > 0;) {
        if (numbers_add(&sources, steps[i].source))
            numbers_add(&runs, steps[i].run);
    }
    for (size_t i = count; i-- > 0 && (count - first) * sizeof *steps < COMPACT_AT / 2;) {
        if (numbers_have(&runs, steps[i].run))
            steps[--first] = steps[i];
    }
    if (first < count)
        folder_write(NAME, span_of(steps + first, (count - first) * sizeof *steps));
    buffer_free(&all);
    buffer_free(&sources);
    buffer_free(&runs);
}

void runs_append(struct span steps)
{
    struct stat status;
    int fd = steps.size ? folder_open(NAME, O_WRONLY | O_APPEND, &status) : -1;
    if (fd < 0)
        return;
    size_t size = (size_t)status.st_size + steps.size;
    if (size > COMPACT_AT || size % sizeof(struct run_step))
        compact(steps);
    else
        files_write(fd, status.st_size, steps);
    close(fd);
}

void runs_clear(void)
{
    FILES_PATH(path);
    if (folder_path(path, NAME))
        unlink(path);
}

size_t runs_find(struct span steps, uint64_t source, uint32_t own, uint32_t found[RUNS_MAX_FOUND])
{
    size_t count = 0;
    for (size_t i = steps.size / sizeof(struct run_step); i-- > 0 && count < RUNS_MAX_FOUND;) {
        const struct run_step *step = (const struct run_step *)steps.data + i;
        bool is_new = step->source == source && step->run != own;
        for (size_t j = 0; is_new && j < count; j++)
            is_new = found[j] != step->run;
        if (is_new)
            found[count++] = step->run;
    }
    return count;
}
