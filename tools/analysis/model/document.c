#include "tools/analysis/model/document.h"

#include <glib.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

const char *document_timing_name(enum timing timing)
{
    static const char *const names[] = {
        [TIMING_NONE] = "none", [TIMING_SAMPLED] = "sampled", [TIMING_FULL] = "full"};
    return names[timing];
}

enum timing document_timing(const json_t *report)
{
    enum timing timing = TIMING_FULL;
    while (timing > TIMING_NONE &&
           strcmp(document_text(report, "device_timing"), document_timing_name(timing)) != 0)
        timing--;
    return timing;
}

json_t *document_integer(double value)
{
    return json_integer(llround(fmax(-0x1p62, fmin(value, 0x1p62))));
}

json_t *document_text_or_null(const char *text)
{
    return text ? cli_json_text(span_of_text(text)) : json_null();
}

json_t *document_program(uint64_t program)
{
    return program ? json_sprintf("%016" PRIx64, program) : json_null();
}

static int by_figure(const void *a, const void *b, void *path)
{
    return document_larger_first(document_number(*(json_t *const *)a, path),
                                 document_number(*(json_t *const *)b, path));
}

json_t *document_sort(json_t *rows, const char *path)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(rows); i++)
        g_ptr_array_add(all, json_incref(json_array_get(rows, i)));
    g_ptr_array_sort_with_data(all, by_figure, (void *)path);
    for (guint i = 0; i < all->len; i++)
        json_array_set_new(rows, i, all->pdata[i]);
    return rows;
}

json_t *document_get(const json_t *object, const char *path)
{
    size_t length = strcspn(path, ".");
    g_autofree char *key = g_strndup(path, length);
    json_t *value = json_object_get(object, key);
    if (path[length])
        return document_get(value, path + length + 1);
    return json_is_null(value) ? NULL : value;
}

double document_number(const json_t *object, const char *path)
{
    return json_number_value(document_get(object, path));
}

const char *document_text(const json_t *object, const char *path)
{
    return json_string_value(document_get(object, path)) ?: "";
}

struct cli_text document_duration(const json_t *object, const char *path)
{
    return document_get(object, path) ? cli_duration(document_number(object, path)) : (struct cli_text){"-"};
}

struct cli_text document_count(const json_t *object, const char *path)
{
    struct cli_text out = {"-"};
    if (document_get(object, path))
        snprintf(out.text, sizeof out.text, "%.0f", document_number(object, path));
    return out;
}

struct cli_text document_size(const json_t *object, const char *path)
{
    return cli_size((uint64_t)fmax(document_number(object, path), 0));
}

const char *document_estimate_mark(const json_t *row)
{
    return json_is_true(document_get(row, "estimated")) ? "~" : "";
}

static void add_sizes(GString *text, const char *before, const json_t *sizes)
{
    for (size_t i = 0; i < json_array_size(sizes); i++)
        g_string_append_printf(text, "%s%.0f", i ? "x" : before, json_number_value(json_array_get(sizes, i)));
}

char *document_shape(const json_t *variant)
{
    GString *text = g_string_new(NULL);
    if (document_get(variant, "program"))
        g_string_printf(text, "program %.4s, ", document_text(variant, "program"));
    const json_t *global = document_get(variant, "global");
    add_sizes(text, "", global);
    bool is_one = json_array_size(global) == 1 && json_number_value(json_array_get(global, 0)) == 1;
    g_string_append(text, is_one ? " item" : global ? " items" : "other sizes");
    add_sizes(text, " in groups of ", document_get(variant, "local"));
    return g_string_free(text, false);
}

char *document_place(const json_t *site, bool whole)
{
    bool has_line = document_get(site, "file");
    const char *path = document_text(site, has_line ? "file" : "object");
    const char *function = whole || !has_line ? document_text(site, "function") : "";
    if (!*path)
        return NULL;
    return g_strconcat(whole || !strchr(path, '/') ? path : strrchr(path, '/') + 1, has_line ? ":" : "+",
                       has_line ? document_count(site, "line").text : document_text(site, "offset"),
                       *function ? " in " : "", function, NULL);
}

char *document_places(const json_t *sites, bool of_user_event)
{
    const json_t *first = json_array_get(sites, 0), *second = json_array_get(sites, 1);
    const char *role = document_text(first, "role");
    bool pair = strcmp(role, "before") == 0 && strcmp(document_text(second, "role"), "after") == 0;
    g_autofree char *one = document_place(first, false), *other = pair ? document_place(second, false) : NULL;
    if (one && other)
        return g_strdup_printf(of_user_event ? "at %s, until it is set at %s" : "between %s and %s", one,
                               other);
    if (!one)
        return g_strdup("");
    return g_strconcat(of_user_event || strcmp(role, "in") == 0 ? "at "
                       : strcmp(role, "after") == 0             ? "before "
                                                                : "after ",
                       one, NULL);
}

char *document_unfinished(const json_t *row)
{
    g_autofree char *shape = document_shape(row);
    g_autofree char *place = document_place(json_array_get(document_get(row, "sites"), 0), false);
    g_autofree char *what =
        document_get(row, "kernel") ? g_strdup_printf("`%s` (%s)", document_text(row, "kernel"), shape)
        : document_get(row, "wait") ? g_strdup_printf("a wait (%s)", document_text(row, "wait"))
                                    : g_strdup_printf("a transfer (%s)", document_text(row, "transfer"));
    return g_strconcat("Unfinished: ", what, place ? ", from " : "", place ?: "", place ? "," : "",
                       json_is_true(document_get(row, "hung")) ? " never ended" : " was not seen to end",
                       json_is_true(document_get(row, "user_event")) ? ", and depends on a user event" : "",
                       NULL);
}

json_t *document_variants(const json_t *report)
{
    const json_t *kernels = document_get(report, "kernels");
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(kernels); i++) {
        const json_t *kernel = json_array_get(kernels, i), *variants = document_get(kernel, "variants");
        for (size_t j = 0; j < json_array_size(variants); j++) {
            json_t *row = json_copy(json_array_get(variants, j));
            json_object_set(row, "kernel", document_get(kernel, "name"));
            json_array_append_new(rows, row);
        }
    }
    return document_sort(rows, "device_ns");
}
