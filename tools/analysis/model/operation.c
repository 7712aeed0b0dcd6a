#include "tools/analysis/model/operation.h"

#include "tools/analysis/model/document.h"

#include <math.h>

#define OTHERS "(others)"

static void free_operation(void *data)
{
    struct operation *operation = data;
    histogram_free(&operation->host);
    histogram_free(&operation->delay);
    histogram_free(&operation->device);
    histogram_free(&operation->round_trip);
    tally_free(&operation->calls);
    tally_free(&operation->first.calls);
    tally_free(&operation->creations);
    tally_free(&operation->small_calls);
    g_free(operation->name);
    g_free(operation->qualifier);
    g_free(operation);
}

struct operations operations_new(void)
{
    return (struct operations){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                               g_ptr_array_new_with_free_func(free_operation)};
}

void operations_free(struct operations *operations)
{
    g_hash_table_destroy(operations->by_name);
    g_ptr_array_unref(operations->all);
}

static struct operation *find(struct operations *operations, const char *key, const char *name,
                              const char *qualifier)
{
    struct operation *operation = g_hash_table_lookup(operations->by_name, key);
    if (!operation && operations->all->len >= OPERATIONS_MOST) {
        operation = g_hash_table_lookup(operations->by_name, key = name = OTHERS);
        qualifier = NULL;
    }
    if (!operation) {
        operation = g_new0(struct operation, 1);
        operation->name = g_strdup(name);
        operation->qualifier = g_strdup(qualifier);
        g_hash_table_insert(operations->by_name, g_strdup(key), operation);
        g_ptr_array_add(operations->all, operation);
    }
    return operation;
}

struct operation *operations_find(struct operations *operations, const char *name)
{
    return find(operations, name, name, NULL);
}

struct operation *operations_find_in(struct operations *operations, const char *name, const char *qualifier)
{
    g_autofree char *key = g_strdup_printf("%zu %s%s", strlen(name), name, qualifier);
    return find(operations, key, name, *qualifier ? qualifier : NULL);
}

static double cost(const struct operation *operation)
{
    const struct first_launches *first = &operation->first;
    if (!operation->count)
        return -1;
    return operation->host.total + operation_device_ns(operation) + first->host.ns + first->device.ns;
}

static int by_cost(const void *a, const void *b)
{
    const struct operation *left = *(void *const *)a, *right = *(void *const *)b;
    int order = document_larger_first(cost(left), cost(right));
    order = order ?: document_larger_first((double)left->count, (double)right->count);
    return order ?: strcmp(left->name, right->name);
}

void operations_sort(struct operations *operations)
{
    g_ptr_array_sort(operations->all, by_cost);
}

bool operation_is_estimated(const struct operation *operation)
{
    return operation->device.count > 0 && operation->device.count < operation->host.count;
}

static double extrapolate(const struct operation *operation, const struct histogram *timed, double sampled_ns)
{
    uint64_t samples = operation->sampled_device.count;
    double each = samples ? sampled_ns / (double)samples : histogram_mean(timed);
    return timed->total + each * (double)(operation->host.count - timed->count);
}

double operation_device_ns(const struct operation *operation)
{
    return extrapolate(operation, &operation->device, operation->sampled_device.ns);
}

double operation_delay_ns(const struct operation *operation)
{
    return extrapolate(operation, &operation->delay, operation->sampled_delay_ns);
}

/* A driver may compile inside the call, before the command starts, or in what it reports as the run. */
double operation_first_extra_ns(const struct operation *operation)
{
    const struct first_launches *first = &operation->first;
    double in_call = fmax(0, first->host.ns - (double)first->host.count * histogram_median(&operation->host));
    if (!first->device.count) {
        /* Without device times, only the wait that followed shows it. */
        double usual = (double)first->batches.count * sum_mean(operation->batches);
        return usual > 0 && first->batches.ns > 2 * usual ? fmax(in_call, first->batches.ns - usual)
                                                          : in_call;
    }
    double on_device = 0;
    if (operation->device.count) {
        /* A first launch over a larger range is rightly longer. */
        double items = operation->work_items / (double)operation->host.count;
        double size = fmax(1, first->work_items / (double)first->host.count / fmax(items, 1));
        double usual = (double)first->device.count * size * histogram_quantile(&operation->device, 0.9);
        on_device = first->device.ns > 2 * usual ? first->device.ns - usual : 0;
    }
    return in_call + first->stall_ns + on_device;
}
