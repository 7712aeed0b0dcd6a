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
    g_clear_pointer(&operation->variants, g_ptr_array_unref);
    g_clear_pointer(&operation->slowest, g_array_unref);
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

struct operation *operation_add_variant(struct operation *kernel)
{
    struct operation *variant = g_new0(struct operation, 1);
    kernel->variants = kernel->variants ?: g_ptr_array_new_with_free_func(free_operation);
    g_ptr_array_add(kernel->variants, variant);
    return variant;
}

static double cost(const struct operation *operation)
{
    const struct first_launches *first = &operation->first;
    if (!operation->count)
        return -1;
    return operation->host.total + operation->enqueued_ns + operation_device_ns(operation) + first->host.ns +
           first->device.ns;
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

uint64_t operation_untimed(const struct operation *operation)
{
    return operation->host.count - operation->device.count - operation->never_ran;
}

bool operation_is_estimated(const struct operation *operation)
{
    return operation->device.count > 0 && operation_untimed(operation) > 0;
}

double operation_untimed_run_ns(const struct operation *operation)
{
    if (operation->sampled_device.count)
        return sum_mean(operation->sampled_device);
    if (!operation->device.count && operation->shape.kernel)
        return operation_untimed_run_ns(operation->shape.kernel);
    return histogram_mean(&operation->device);
}

static double sum_of_variants(const struct operation *kernel, double (*figure)(const struct operation *))
{
    double sum = 0;
    for (guint i = 0; i < kernel->variants->len; i++)
        sum += figure(kernel->variants->pdata[i]);
    return sum;
}

/* A sample stands only for the launches of its own variant. */
double operation_device_ns(const struct operation *operation)
{
    if (operation->variants)
        return sum_of_variants(operation, operation_device_ns);
    return operation->device.total +
           operation_untimed_run_ns(operation) * (double)operation_untimed(operation);
}

double operation_device_error_ns(const struct operation *operation)
{
    if (operation->variants)
        return sum_of_variants(operation, operation_device_error_ns);
    struct sum samples = operation->sampled_device;
    double count = (double)samples.count;
    if (samples.count < 2)
        return operation_untimed_run_ns(operation) * (double)operation_untimed(operation);
    double variance = fmax(operation->sampled_squares - samples.ns * sum_mean(samples), 0) / (count - 1);
    /* Close to Student's t for 95%. */
    return (2 + 10 / pow(count - 1, 1.75)) * sqrt(variance / count) * (double)operation_untimed(operation);
}

double operation_all_device_ns(const struct operation *operation)
{
    return operation_device_ns(operation) + operation->first.device.ns;
}

double operation_delay_ns(const struct operation *operation)
{
    uint64_t samples = operation->sampled_device.count;
    double each = samples ? operation->sampled_delay_ns / (double)samples : histogram_mean(&operation->delay);
    return operation->delay.total + each * (double)operation_untimed(operation);
}

double operation_bytes_per_second(const struct operation *kind)
{
    double ns = kind->device.count                   ? operation_device_ns(kind)
                : kind->blocking == kind->host.count ? kind->host.total - kind->waiting_ns
                                                     : 0;
    return ns > 0 ? fmin(kind->bytes / ns * 1e9, 0x1p62) : 0;
}

double operation_first_call_extra_ns(const struct operation *operation)
{
    const struct sum *host = &operation->first.host;
    return fmax(0, host->ns - (double)host->count * histogram_median(&operation->host));
}

double operation_first_run_extra_ns(const struct operation *operation)
{
    const struct first_launches *first = &operation->first;
    if (!first->device.count || !operation->device.count)
        return 0;
    /* Another program's kernel of this name, or a launch over a larger range, is rightly longer. */
    if (operation->variants && ((struct operation *)operation->variants->pdata[0])->shape.program)
        return sum_of_variants(operation, operation_first_run_extra_ns);
    double items = operation->work_items / (double)operation->host.count;
    double size = fmax(1, first->work_items / (double)first->host.count / fmax(items, 1));
    double usual = (double)first->device.count * size * histogram_quantile(&operation->device, 0.9);
    return first->device.ns > 2 * usual ? first->device.ns - usual : 0;
}

/* A driver may compile inside the call, before the command starts, or in what it reports as the run. */
double operation_first_extra_ns(const struct operation *operation)
{
    const struct first_launches *first = &operation->first;
    double in_call = operation_first_call_extra_ns(operation);
    if (first->device.count)
        return in_call + first->stall_ns + operation_first_run_extra_ns(operation);
    /* Without device times, only the wait that followed shows it. */
    double usual = (double)first->backlogs.count * sum_mean(operation->backlogs);
    return usual > 0 && first->backlogs.ns > 2 * usual ? fmax(in_call, first->backlogs.ns - usual) : in_call;
}
