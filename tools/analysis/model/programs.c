#include "tools/analysis/model/programs.h"

#include "tools/analysis/model/document.h"

#define MOST_KERNELS 100
#define MOST_NAMED 3

struct program {
    uint64_t id;
    uint64_t source;
    guint order;
    char **options;
    struct sum builds;
    /* Its first build's key. Another means other headers or another device. */
    char *key;
    bool keys_differ;
    GPtrArray *kernels;
};

static void free_program(void *data)
{
    struct program *program = data;
    g_strfreev(program->options);
    g_free(program->key);
    g_ptr_array_unref(program->kernels);
    g_free(program);
}

GHashTable *programs_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_program);
}

void programs_add_build(GHashTable *programs, const struct trace_build *build)
{
    struct program *program = g_hash_table_lookup(programs, &build->program);
    if (!program && build->program && g_hash_table_size(programs) < OPERATIONS_MOST) {
        program = g_new(struct program, 1);
        /* "-D N=1" is one option. */
        *program = (struct program){build->program,
                                    build->source ?: build->program,
                                    g_hash_table_size(programs),
                                    g_regex_split_simple("(?<!-[DIU])\\s+", build->options, G_REGEX_RAW, 0),
                                    .key = g_strdup(build->key),
                                    .kernels = g_ptr_array_new()};
        g_hash_table_insert(programs, &program->id, program);
    }
    if (program) {
        sum_add(&program->builds, (double)build->host_ns);
        program->keys_differ |= strcmp(program->key, build->key) != 0;
    }
}

void programs_add_kernel(GHashTable *programs, uint64_t id, const char *name)
{
    struct program *program = g_hash_table_lookup(programs, &id);
    if (program && program->kernels->len < MOST_KERNELS && !g_ptr_array_find(program->kernels, name, NULL))
        g_ptr_array_add(program->kernels, (void *)name);
}

static int by_source(const void *a, const void *b)
{
    const struct program *left = a, *right = b;
    return left->source != right->source ? (left->source > right->source ? 1 : -1)
                                         : (int)left->order - (int)right->order;
}

static bool all_have(const GList *first, const GList *end, const char *option)
{
    while (first != end &&
           g_strv_contains((const char *const *)((struct program *)first->data)->options, option))
        first = first->next;
    return first == end;
}

static json_t *describe_source(const GList *first, const GList *end)
{
    json_t *programs = json_array(), *kernels = json_array();
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) common = g_ptr_array_new();
    for (char **option = ((struct program *)first->data)->options; *option; option++) {
        if (all_have(first, end, *option))
            g_ptr_array_add(common, *option);
    }
    struct sum builds = {0};
    for (const GList *link = first; link != end; link = link->next) {
        const struct program *program = link->data;
        g_autoptr(GString) differs = g_string_new(NULL);
        for (char **option = program->options; *option; option++) {
            if (!g_ptr_array_find_with_equal_func(common, *option, g_str_equal, NULL))
                g_string_append_printf(differs, "%s%s", differs->len ? " " : "", *option);
        }
        for (guint i = 0; i < program->kernels->len; i++) {
            if (g_hash_table_add(named, program->kernels->pdata[i]))
                json_array_append_new(kernels, cli_json_text(span_of_text(program->kernels->pdata[i])));
        }
        builds = (struct sum){builds.count + program->builds.count, builds.ns + program->builds.ns};
        json_array_append_new(programs,
                              json_pack("{s:o, s:I, s:o, s:b}", "program", document_program(program->id),
                                        "count", (json_int_t)program->builds.count, "differs",
                                        cli_json_text(span_of_text(differs->str)), "keys_differ",
                                        program->keys_differ));
    }
    return json_pack("{s:o, s:I, s:o, s:o}", "kernels", kernels, "count", (json_int_t)builds.count,
                     "total_ns", document_integer(builds.ns), "programs", programs);
}

json_t *programs_describe(GHashTable *programs)
{
    g_autoptr(GList) all = g_list_sort(g_hash_table_get_values(programs), by_source);
    json_t *sources = json_array();
    for (const GList *first = all, *end = all; first; first = end) {
        while (end && ((struct program *)end->data)->source == ((struct program *)first->data)->source)
            end = end->next;
        json_array_append_new(sources, describe_source(first, end));
    }
    return document_sort(sources, "total_ns");
}

char *programs_sentence(const json_t *source)
{
    const json_t *kernels = document_get(source, "kernels"), *programs = document_get(source, "programs");
    GString *text = g_string_new("the source of ");
    if (!json_array_size(kernels))
        g_string_append_printf(text, "program %.4s", document_text(json_array_get(programs, 0), "program"));
    for (size_t i = 0; i < MIN(json_array_size(kernels), MOST_NAMED); i++)
        g_string_append_printf(text, "%s`%s`", i ? ", " : "", json_string_value(json_array_get(kernels, i)));
    if (json_array_size(kernels) > MOST_NAMED)
        g_string_append_printf(text, " and %zu more", json_array_size(kernels) - MOST_NAMED);
    g_string_append(text, " is built");
    if (document_number(source, "count") > 1)
        g_string_append_printf(text, " %s times", document_count(source, "count").text);
    g_string_append_printf(text, " in %s", document_duration(source, "total_ns").text);
    for (size_t i = 0; json_array_size(programs) > 1 && i < MIN(json_array_size(programs), MOST_NAMED); i++) {
        const char *differs = document_text(json_array_get(programs, i), "differs");
        g_string_append_printf(text, "%s%.60s", i ? " | " : ", differing in ", *differs ? differs : "(none)");
    }
    if (json_array_size(programs) > MOST_NAMED)
        g_string_append(text, " | ...");
    if (json_array_size(programs) == 1 &&
        json_is_true(document_get(json_array_get(programs, 0), "keys_differ")))
        g_string_append(text, ", differing in headers, constants or device");
    char *valid = g_utf8_make_valid(text->str, -1);
    g_string_free(text, true);
    return valid;
}
