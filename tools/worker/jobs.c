#include "tools/worker/jobs.h"

#include "base/log.h"
#include "recipe/compose.h"
#include "recipe/update.h"
#include "store/store.h"
#include "tools/remote/upload.h"
#include "tools/worker/builder.h"
#include "tools/worker/cache_redirect.h"
#include "tools/worker/copies.h"
#include "tools/worker/native.h"

#include <glib.h>

/* A look at an entry is no use of it, so its time stays. Machine code is also added to a shared folder's. */
enum entry_work jobs_next(struct digest key, struct span job, enum wait_scope scope)
{
    enum job_kind kind = fields_number(job, JOB_KIND);
    struct buffer entry = {0};
    char path[PATH_MAX];
    bool found = store_path(key, path) && !store_read_file(path, key, &entry);
    found = found || (kind == JOB_NATIVE && !store_search(key, &entry));
    enum entry_work work =
        state_is_outdated(job)
            ? WORK_NONE
            : state_next(found ? entry_body(buffer_span(&entry)) : span_of(NULL, 0), kind, scope);
    buffer_free(&entry);
    return work;
}

static enum reason open_driver(struct span job, struct build_context *context)
{
    g_autofree char *driver = span_copy(fields_find(job, JOB_DRIVER));
    if (!context->cl && !cache_redirect_begin() && fields_number(job, JOB_KIND) == JOB_BINARY)
        return REASON_UNWRITABLE;
    return context->cl || (driver && build_context_open_driver(context, driver)) ? REASON_NONE
                                                                                 : REASON_NO_WORKER;
}

static bool choose_devices(struct span job, struct build_context *context)
{
    return build_context_choose_like(context, fields_find(job, RECORD_MANIFEST), false);
}

/* The real headers come first: under other -I folders the driver does not find the launched kernels. */
static enum reason take_binary(struct span job, struct build_context *context)
{
    struct order order = {.job = job, .scope = WAIT_ALL};
    struct buffer options = {0};
    if (!recipe_read(fields_find(job, RECORD_RECIPE), &order.recipe))
        return REASON_BAD_RECIPE;
    if (!choose_devices(job, context))
        return REASON_NO_WORKER;
    build_context_enter(fields_find(job, JOB_DIRECTORY));
    enum reason failure = builder_run(&order, &context->targets).reason;
    if (failure == REASON_INPUTS_GONE && copies_lay_out(job, &order.recipe, &options))
        failure = builder_run(&order, &context->targets).reason;
    buffer_free(&options);
    return failure;
}

enum reason jobs_run(struct digest key, struct span job, struct build_context *context)
{
    enum reason failure = open_driver(job, context);
    if (failure)
        return failure;
    bool changed;
    if (fields_number(job, JOB_KIND) == JOB_BINARY) {
        failure = take_binary(job, context);
        changed = !failure;
    } else {
        changed = native_devices_are_shared() && choose_devices(job, context) &&
                  builder_add_machine_code(key, &context->targets);
    }
    if (changed)
        upload_entry(key);
    return failure;
}

void jobs_note_failure(struct digest key, struct span job, enum reason failure)
{
    if (fields_number(job, JOB_KIND) != JOB_BINARY)
        return;
    struct buffer tried = {0};
    struct update update;
    enum entry_state state = state_of(update_begin(&update, key));
    if (state == ENTRY_EMPTY) {
        compose_note_failure(fields_find(job, RECORD_MANIFEST), fields_find(job, RECORD_APPLICATION),
                             failure);
    } else if (state == ENTRY_CARRIED && failure == REASON_NO_BINARY) {
        log_note("%s: stays without a binary", digest_text(key).text);
        fields_add_number(&tried, RECORD_TRIED, 1);
        update_add(&update, &tried);
    }
    update_end(&update);
    buffer_free(&tried);
}
