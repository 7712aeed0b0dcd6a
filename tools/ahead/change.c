#include "tools/ahead/change.h"

#include <glib.h>
#include <string.h>

enum change_tag {
    CHANGE_OF_SOURCES = 1, /* this and the next hold the three after them */
    CHANGE_OF_LINKS,
    CHANGE_FROM,
    CHANGE_TO,
    CHANGE_HEADER, /* a pair */
};

#define WORD(words, index) g_array_index(words, struct span, index)

static uint32_t part_for(const struct recipe *recipe)
{
    return recipe->step == STEP_LINK ? CHANGE_OF_LINKS : CHANGE_OF_SOURCES;
}

static struct span join(struct span first, struct span last)
{
    return span_of(first.data, (size_t)(last.data - first.data) + last.size);
}

/* "-D NAME" and "-I FOLDER" are one word each. */
static GArray *split(struct span options)
{
    GArray *words = g_array_new(false, false, sizeof(struct span));
    for (struct span word, value; span_split(&options, " \t\r\n", &word);) {
        if ((span_is(word, "-D") || span_is(word, "-I")) && span_split(&options, " \t\r\n", &value))
            word = join(word, value);
        g_array_append_val(words, word);
    }
    return words;
}

static bool has(const GArray *words, struct span word)
{
    for (guint i = 0; i < words->len; i++) {
        if (span_equal(WORD(words, i), word))
            return true;
    }
    return false;
}

size_t change_distance(struct span from, struct span to)
{
    g_autoptr(GArray) old = split(from);
    g_autoptr(GArray) fresh = split(to);
    size_t distance = 0;
    for (guint i = 0; i < old->len; i++)
        distance += !has(fresh, WORD(old, i));
    for (guint i = 0; i < fresh->len; i++)
        distance += !has(old, WORD(fresh, i));
    return distance;
}

/* Where whole words stand in a text, or -1. */
static gssize find(const GString *text, struct span words)
{
    for (size_t at = 0; at + words.size <= text->len; at++) {
        char after = text->str[at + words.size];
        if ((!at || g_ascii_isspace(text->str[at - 1])) && (!after || g_ascii_isspace(after)) &&
            memcmp(text->str + at, words.data, words.size) == 0)
            return (gssize)at;
    }
    return -1;
}

/* Words that go without others in their place take one space with them. */
static void replace(GString *text, struct span old, struct span fresh)
{
    gssize at = find(text, old);
    if (at < 0)
        return;
    bool takes_space = !fresh.size && old.size < text->len;
    g_string_erase(text, at - (takes_space && at), (gssize)old.size + takes_space);
    if (fresh.size)
        g_string_insert_len(text, at, fresh.data, (gssize)fresh.size);
}

/* The new words came before the word `next` of the old ones, or after the last. */
static void insert(GString *text, const GArray *old, guint next, struct span fresh)
{
    gssize before = next < old->len ? (next ? find(text, WORD(old, next)) : 0) : -1;
    gssize after = next && next < old->len ? find(text, WORD(old, next - 1)) : -1;
    size_t end = text->len;
    while (end && g_ascii_isspace(text->str[end - 1]))
        end--;
    gssize at = before >= 0 ? before : after >= 0 ? after + (gssize)WORD(old, next - 1).size : (gssize)end;
    if (end)
        g_string_insert_c(text, at, ' ');
    g_string_insert_len(text, at + (end && before < 0), fresh.data, (gssize)fresh.size);
}

static void change_options(GString *text, struct span from, struct span to)
{
    g_autoptr(GArray) old = split(from);
    g_autoptr(GArray) fresh = split(to);
    for (guint i = 0, j = 0; i < old->len || j < fresh->len; i++, j++) {
        guint gone = 0, come = 0;
        for (; i < old->len && !has(fresh, WORD(old, i)); i++)
            gone++;
        for (; j < fresh->len && !has(old, WORD(fresh, j)); j++)
            come++;
        struct span added = come ? join(WORD(fresh, j - come), WORD(fresh, j - 1)) : span_of(NULL, 0);
        for (guint back = gone; gone == come && back; back--)
            replace(text, WORD(old, i - back), WORD(fresh, j - back));
        if (gone && gone != come)
            replace(text, join(WORD(old, i - gone), WORD(old, i - 1)), added);
        else if (come && !gone)
            insert(text, old, i, added);
    }
}

/* The pair of that name, or an absent span. */
static struct span find_header(struct span list, uint32_t tag, struct span header)
{
    FIELDS_EACH (item, list) {
        if (item.tag == tag && span_equal(fields_find(item.value, PAIR_NAME), fields_find(header, PAIR_NAME)))
            return item.value;
    }
    return span_of(NULL, 0);
}

void change_learn(struct buffer *change, const struct recipe *old, struct span options, struct span headers)
{
    struct buffer next = {0};
    FIELDS_EACH (part, buffer_span(change)) {
        if (part.tag != part_for(old))
            fields_add(&next, part.tag, part.value);
    }
    size_t opened = fields_open(&next, part_for(old));
    fields_add(&next, CHANGE_FROM, old->options);
    fields_add(&next, CHANGE_TO, options);
    FIELDS_EACH (header, headers) {
        if (!span_equal(find_header(old->headers, LIST_ITEM, header.value), header.value))
            fields_add(&next, CHANGE_HEADER, header.value);
    }
    fields_close(&next, opened);
    buffer_free(change);
    *change = next;
}

static void apply_within(struct span change, struct recipe recipe, struct buffer *out, int depth)
{
    struct span part = fields_find(change, part_for(&recipe));
    struct span from = fields_find(part, CHANGE_FROM), to = fields_find(part, CHANGE_TO);
    g_autoptr(GString) options = g_string_new_len(recipe.options.data, (gssize)recipe.options.size);
    struct buffer headers = {0}, inputs = {0};
    change_options(options, from, to);
    if (span_equal(recipe.options, from) && !span_equal(from, to))
        recipe.options = to;
    else if (recipe.options.data || options->len)
        recipe.options = span_of(options->str, options->len);
    FIELDS_EACH (header, recipe.headers) {
        struct span edited = find_header(part, CHANGE_HEADER, header.value);
        fields_add(&headers, LIST_ITEM, edited.data ? edited : header.value);
    }
    FIELDS_EACH (item, recipe.inputs) {
        struct recipe input;
        size_t opened = fields_open(&inputs, LIST_ITEM);
        if (depth && recipe_read(item.value, &input))
            apply_within(change, input, &inputs, depth - 1);
        fields_close(&inputs, opened);
    }
    recipe.headers = buffer_span(&headers);
    recipe.inputs = buffer_span(&inputs);
    recipe_write(&recipe, out);
    buffer_free(&headers);
    buffer_free(&inputs);
}

void change_apply(struct span change, const struct recipe *recipe, struct buffer *out)
{
    apply_within(change, *recipe, out, RECIPE_MAX_DEPTH);
}
