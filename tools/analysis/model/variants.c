#include "tools/analysis/model/variants.h"

#include "tools/analysis/model/document.h"

#include <inttypes.h>

#define MOST_OF_KERNEL 1000

static guint hash_shape(const void *key)
{
    const struct shape *shape = key;
    uint64_t hash = (uintptr_t)shape->kernel ^ shape->program;
    for (int i = 0; i < 3; i++)
        hash = (hash * 31 + shape->global[i]) * 31 + shape->local[i];
    return (guint)(hash ^ hash >> 32);
}

static gboolean same_shape(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct shape)) == 0;
}

struct variants variants_new(void)
{
    return (struct variants){g_hash_table_new(hash_shape, same_shape),
                             g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free), 0};
}

void variants_free(struct variants *variants)
{
    g_hash_table_destroy(variants->all);
    g_hash_table_destroy(variants->limits);
}

struct operation *variants_find(struct variants *variants, struct operation *kernel,
                                const struct trace_launch *launch)
{
    struct shape shape = {
        .kernel = kernel, .program = launch->program, .dimensions = MIN(launch->work_dim, 3)};
    memcpy(shape.global, launch->global, shape.dimensions * sizeof *shape.global);
    memcpy(shape.local, launch->local, shape.dimensions * sizeof *shape.local);
    struct operation *variant = g_hash_table_lookup(variants->all, &shape);
    if (!variant && kernel->variants &&
        (kernel->variants->len >= MOST_OF_KERNEL || g_hash_table_size(variants->all) >= OPERATIONS_MOST)) {
        shape = (struct shape){.kernel = kernel};
        variant = g_hash_table_lookup(variants->all, &shape);
    }
    if (!variant) {
        variant = operation_add_variant(kernel);
        variant->shape = shape;
        g_hash_table_insert(variants->all, &variant->shape, variant);
    }
    return variant;
}

void variants_add_run(struct operation *variant, struct slow_run run)
{
    variant->slowest = variant->slowest ?: g_array_new(false, false, sizeof run);
    guint place = variant->slowest->len;
    while (place && g_array_index(variant->slowest, struct slow_run, place - 1).ns < run.ns)
        place--;
    if (place == VARIANTS_SLOWEST)
        return;
    g_array_insert_val(variant->slowest, place, run);
    g_array_set_size(variant->slowest, MIN(variant->slowest->len, VARIANTS_SLOWEST));
}

static char *key_of(uint64_t program, const char *kernel)
{
    return g_strdup_printf("%" PRIx64 " %s", program, kernel);
}

void variants_set_limits(struct variants *variants, const struct trace_kernel *limits)
{
    variants->device_types |= limits->device_type;
    if (g_hash_table_size(variants->limits) < 2 * OPERATIONS_MOST)
        g_hash_table_insert(variants->limits, key_of(limits->program, limits->kernel),
                            g_memdup(limits, sizeof *limits));
}

const struct trace_kernel *variants_limits(const struct variants *variants, const struct operation *variant)
{
    g_autofree char *key = key_of(variant->shape.program, variant->shape.kernel->name);
    return g_hash_table_lookup(variants->limits, key);
}

static int by_device_time(const void *a, const void *b)
{
    const struct operation *left = *(void *const *)a, *right = *(void *const *)b;
    return document_larger_first(operation_all_device_ns(left), operation_all_device_ns(right))
               ?: document_larger_first((double)left->count, (double)right->count);
}

void variants_conclude(struct operation *kernel)
{
    if (!kernel->variants)
        return;
    for (guint i = 0; i < kernel->variants->len; i++) {
        struct operation *variant = kernel->variants->pdata[i];
        tally_estimate_untimed(&variant->calls, operation_untimed_run_ns(variant));
        tally_merge(&kernel->calls, &variant->calls);
    }
    g_ptr_array_sort(kernel->variants, by_device_time);
}

double variants_items(const struct operation *variant, const uint64_t sizes[3])
{
    double items = variant->shape.dimensions > 0;
    for (uint64_t i = 0; i < variant->shape.dimensions; i++)
        items *= (double)sizes[i];
    return items;
}

static json_t *describe_sizes(const struct operation *variant, const uint64_t sizes[3])
{
    json_t *array = variants_items(variant, sizes) > 0 ? json_array() : json_null();
    for (uint64_t i = 0; json_is_array(array) && i < variant->shape.dimensions; i++)
        json_array_append_new(array, document_integer((double)sizes[i]));
    return array;
}

json_t *variants_describe_identity(const struct operation *variant)
{
    const struct shape *shape = &variant->shape;
    return json_pack("{s:o, s:o, s:o}", "program", document_program(shape->program), "global",
                     describe_sizes(variant, shape->global), "local", describe_sizes(variant, shape->local));
}

char *variants_name(const struct operation *variant)
{
    json_auto_t *identity = variants_describe_identity(variant);
    g_autofree char *shape = document_shape(identity);
    return g_strdup_printf("`%s` (%s)", variant->shape.kernel->name, shape);
}

static json_t *if_told(uint64_t limit)
{
    return limit ? document_integer((double)limit) : json_null();
}

json_t *variants_describe_shape(const struct variants *variants, const struct operation *variant)
{
    const struct trace_kernel *limits = variants_limits(variants, variant);
    json_t *object = variants_describe_identity(variant);
    json_object_set_new(object, "limits",
                        !limits ? json_null()
                                : json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:s}", "max_group",
                                            if_told(limits->max_group), "group_multiple",
                                            if_told(limits->group_multiple), "required_group",
                                            if_told(limits->required_group), "local_bytes",
                                            document_integer((double)limits->local_bytes), "private_bytes",
                                            document_integer((double)limits->private_bytes), "compute_units",
                                            if_told(limits->compute_units), "device_type",
                                            limits->device_type & VARIANTS_CPU   ? "cpu"
                                            : limits->device_type & VARIANTS_GPU ? "gpu"
                                                                                 : "other"));
    return object;
}

static double excess_of(const json_t *row)
{
    return document_number(row, "device_ns") - document_number(row, "median_ns");
}

static void rank_slowest(json_t *rows, const struct operation *variant, int64_t zero)
{
    double median = histogram_median(&variant->device);
    for (guint i = 0; variant->slowest && i < variant->slowest->len; i++) {
        const struct slow_run *run = &g_array_index(variant->slowest, struct slow_run, i);
        size_t place = json_array_size(rows);
        while (place && excess_of(json_array_get(rows, place - 1)) < run->ns - median)
            place--;
        if (place == VARIANTS_SLOWEST || run->ns <= median)
            return;
        json_t *row = variants_describe_identity(variant);
        json_auto_t *more = json_pack(
            "{s:o, s:I, s:o, s:o, s:o}", "kernel", cli_json_text(span_of_text(variant->shape.kernel->name)),
            "at_ns", (json_int_t)(run->start - zero), "device_ns", document_integer(run->ns), "median_ns",
            document_integer(median), "sites", tally_sites_of_call(run->origin, TALLY_LAUNCHES));
        json_object_update(row, more);
        json_array_insert_new(rows, place, row);
        json_array_remove(rows, VARIANTS_SLOWEST);
    }
}

json_t *variants_slowest(const struct operations *kernels, int64_t zero)
{
    json_t *rows = json_array();
    for (guint i = 0; i < kernels->all->len; i++) {
        const GPtrArray *variants = ((const struct operation *)kernels->all->pdata[i])->variants;
        for (guint j = 0; variants && j < variants->len; j++)
            rank_slowest(rows, variants->pdata[j], zero);
    }
    return rows;
}
