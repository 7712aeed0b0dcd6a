#include "tools/ahead/plan.h"

#include "base/log.h"
#include "base/numbers.h"
#include "jobs/guess.h"
#include "recipe/runs.h"
#include "store/store.h"
#include "tools/ahead/change.h"

/* Guessing stops while this many more have been wrong than right. */
#define MAX_WRONG 3
/* Making a plan reads all entries of a run. It is done this often, and once more for each right guess. */
#define MAX_REPLANS 8
#define NO_KEY ((struct digest){{0}})

/* An entry of an earlier run. */
struct earlier {
    const struct run_step *step;
    struct buffer entry;
    struct span manifest;
    struct recipe recipe;
};

struct span plan_read_entry(struct digest key, struct buffer *entry)
{
    char path[PATH_MAX];
    bool found = (store_path(key, path) && !store_read_file(path, key, entry)) || !store_search(key, entry);
    return found ? entry_body(buffer_span(entry)) : span_of(NULL, 0);
}

static bool read_earlier(const struct run_step *step, struct earlier *earlier)
{
    *earlier = (struct earlier){.step = step};
    struct span body = plan_read_entry(step->key, &earlier->entry);
    earlier->manifest = fields_find(body, RECORD_MANIFEST);
    return recipe_read(fields_find(body, RECORD_RECIPE), &earlier->recipe);
}

static uint64_t sum_up(struct span manifest, bool (*wanted)(uint32_t tag))
{
    uint64_t sum = 0;
    FIELDS_EACH (field, manifest)
        sum += wanted(field.tag) ? digest_short(field.value.data, field.value.size) : 0;
    return sum;
}

static bool is_target(uint32_t tag)
{
    return tag == MANIFEST_DEVICE || tag == MANIFEST_DRIVER;
}

static bool is_common_to_a_run(uint32_t tag)
{
    return is_target(tag) || tag == MANIFEST_VARIABLE || tag == MANIFEST_POSSIBLE_VARIABLE ||
           tag == MANIFEST_RULES;
}

static bool holds(struct span manifest, struct field wanted)
{
    FIELDS_EACH (field, manifest) {
        if (field.tag == wanted.tag && span_equal(field.value, wanted.value))
            return true;
    }
    return false;
}

/* Whether what turned the manifest `was` into `now` changes this one's key too. Of a link that is unknown. */
static bool is_affected(struct span manifest, struct span was, struct span now)
{
    FIELDS_EACH (field, manifest) {
        bool is_input = field.tag == MANIFEST_FILE || field.tag == MANIFEST_DIRECTORY;
        if (field.tag == MANIFEST_INPUTS || (is_input && holds(was, field) && !holds(now, field)))
            return true;
    }
    return sum_up(manifest, is_common_to_a_run) != sum_up(now, is_common_to_a_run);
}

/* The step of a run that the miss stands for: it has the source, and the nearest options. */
static size_t find_match(struct span steps, uint32_t run, struct span miss, struct earlier *match)
{
    size_t least = SIZE_MAX;
    uint64_t source = fields_number(miss, GUESS_SOURCE);
    *match = (struct earlier){0};
    RUNS_EACH (step, steps) {
        struct earlier earlier = {0};
        bool fits = least && step->run == run && step->source == source && read_earlier(step, &earlier);
        size_t distance =
            fits ? change_distance(earlier.recipe.options, fields_find(miss, GUESS_OPTIONS)) : SIZE_MAX;
        buffer_free(distance < least ? &match->entry : &earlier.entry);
        *match = distance < least ? earlier : *match;
        least = MIN(least, distance);
    }
    return least;
}

static struct plan_step *step_for(struct plan *plan, uint64_t request)
{
    struct plan_step *step = g_hash_table_lookup(plan->steps, &request);
    if (step)
        return step;
    step = g_new0(struct plan_step, 1);
    step->request = request;
    g_ptr_array_add(plan->all, step);
    g_hash_table_insert(plan->steps, &step->request, step);
    return step;
}

/* Queues a step of an earlier run if it will miss. Returns whether the application has yet to get to it. */
static bool consider(struct plan *plan, const struct run_step *from, struct span was, struct span miss)
{
    struct earlier earlier;
    struct buffer fields = {0};
    struct recipe recipe;
    if (read_earlier(from, &earlier))
        change_apply(buffer_span(&plan->change), &earlier.recipe, &fields);
    struct plan_step *step =
        recipe_read(buffer_span(&fields), &recipe) ? step_for(plan, runs_request_of(&recipe)) : NULL;
    if (step && step->state == PLAN_QUEUED && !g_queue_find(&plan->queue, step) &&
        (step->request != runs_request_of(&earlier.recipe) ||
         is_affected(earlier.manifest, was, fields_find(miss, GUESS_MANIFEST)))) {
        step->entry = from->key;
        g_queue_push_tail(&plan->queue, step);
    }
    buffer_free(&fields);
    buffer_free(&earlier.entry);
    return step && step->state != PLAN_ASKED;
}

/* Makes the queue from the match's run: the steps after it, then those before. False if the application has
 * been through all of that run, as it may have been cut short. */
static bool follow(struct plan *plan, struct span steps, const struct earlier *match, struct span miss)
{
    struct buffer built = {0};
    uint32_t own = (uint32_t)fields_number(miss, GUESS_RUN);
    bool has_more = false;
    RUNS_EACH (step, steps) {
        if (step->run == own)
            numbers_add(&built, digest_short(&step->key, sizeof step->key));
    }
    /* What the application has hit is behind it, unless it now builds the same programs again. */
    if (numbers_have(&built, digest_short(&match->step->key, sizeof match->step->key)))
        buffer_free(&built);
    g_queue_clear(&plan->queue);
    change_learn(&plan->change, &match->recipe, fields_find(miss, GUESS_OPTIONS),
                 fields_find(miss, GUESS_HEADERS));
    for (int is_later = 1; is_later >= 0; is_later--) {
        RUNS_EACH (step, steps) {
            if (step->run == match->step->run && (step > match->step) == is_later &&
                !numbers_have(&built, digest_short(&step->key, sizeof step->key)))
                has_more |= consider(plan, step, match->manifest, miss);
        }
    }
    buffer_free(&built);
    return has_more;
}

/* Follows the run with the nearest options, and of equals the latest. */
static void replan(struct plan *plan, struct span miss)
{
    struct buffer steps = {0};
    runs_read(&steps);
    uint32_t runs[RUNS_MAX_FOUND];
    struct earlier matches[RUNS_MAX_FOUND];
    size_t distances[RUNS_MAX_FOUND];
    size_t count = runs_find(buffer_span(&steps), fields_number(miss, GUESS_SOURCE),
                             (uint32_t)fields_number(miss, GUESS_RUN), runs);
    plan->replans += count > 0;
    for (size_t i = 0; i < count; i++)
        distances[i] = find_match(buffer_span(&steps), runs[i], miss, &matches[i]);
    for (bool found = !count; !found;) {
        size_t best = 0;
        for (size_t i = 1; i < count; i++)
            best = distances[i] < distances[best] ? i : best;
        if (distances[best] == SIZE_MAX)
            break;
        distances[best] = SIZE_MAX;
        found = follow(plan, buffer_span(&steps), &matches[best], miss);
        buffer_truncate(&plan->miss, 0);
        buffer_add_span(&plan->miss, miss);
        plan->target = sum_up(fields_find(miss, GUESS_MANIFEST), is_target);
    }
    log_note("ahead: %u more builds are expected to miss", plan->queue.length);
    for (size_t i = 0; i < count; i++)
        buffer_free(&matches[i].entry);
    buffer_free(&steps);
}

static bool pays(const struct plan *plan)
{
    return plan->wrong < plan->right + MAX_WRONG;
}

static void settle(struct plan *plan, struct plan_step *step)
{
    plan->unused -= step->is_unused;
    step->is_unused = false;
}

void plan_note_build(struct plan *plan, struct span message)
{
    if (!plan->steps) {
        plan->steps = g_hash_table_new(g_int64_hash, g_int64_equal);
        plan->all = g_ptr_array_new_with_free_func(g_free);
    }
    uint64_t request = fields_number(message, GUESS_REQUEST);
    struct span manifest = fields_find(message, GUESS_MANIFEST);
    struct plan_step *step = step_for(plan, request);
    /* The application builds its programs again: for another device, or after another edit. */
    if (manifest.data && (step->state == PLAN_ASKED || sum_up(manifest, is_target) != plan->target)) {
        if (plan->queue.length)
            return;
        g_hash_table_remove_all(plan->steps);
        step = step_for(plan, request);
    }
    bool is_right =
        g_queue_remove(&plan->queue, step) ||
        (step->state == PLAN_STARTED &&
         (digest_equal(step->key, NO_KEY) || digest_equal(step->key, fields_digest(message, GUESS_KEY))));
    step->state = PLAN_ASKED;
    settle(plan, step);
    plan->right += is_right;
    if (is_right || !manifest.data)
        return;
    /* A miss that we did not foresee shows a wrong guess only if there are guesses. */
    plan->wrong += plan->unused || !digest_equal(step->key, NO_KEY);
    if (pays(plan) && plan->replans < plan->right + MAX_REPLANS)
        replan(plan, message);
}

size_t plan_count_due(const struct plan *plan, size_t helpers)
{
    /* Each right guess lets the helpers get one more round ahead of the application. */
    size_t lead = (helpers + 1) * (2 + plan->right) + 4;
    return pays(plan) && lead > plan->unused ? MIN(plan->queue.length, lead - plan->unused) : 0;
}

/* The next build is left to the application, whose processor would otherwise stand idle while it waits. */
struct plan_step *plan_start(struct plan *plan)
{
    struct plan_step *step = g_queue_pop_nth(&plan->queue, plan->queue.length > 1);
    step->state = PLAN_STARTED;
    step->is_unused = true;
    plan->unused++;
    return step;
}

void plan_finish(struct plan *plan, struct plan_step *step, enum plan_result result, struct digest key)
{
    plan->wrong += result == PLAN_FAILED;
    if (!step)
        return;
    step->key = key;
    if (result != PLAN_BUILT)
        settle(plan, step);
    if (result == PLAN_RETURNED && step->state == PLAN_STARTED) {
        step->state = PLAN_QUEUED;
        g_queue_push_head(&plan->queue, step);
    }
}

void plan_end(struct plan *plan)
{
    for (guint i = 0; plan->all && i < plan->all->len; i++) {
        const struct plan_step *step = plan->all->pdata[i];
        if (!digest_equal(step->key, NO_KEY))
            guess_remove(step->key);
    }
    g_queue_clear(&plan->queue);
    g_clear_pointer(&plan->steps, g_hash_table_unref);
    g_clear_pointer(&plan->all, g_ptr_array_unref);
    buffer_free(&plan->miss);
    buffer_free(&plan->change);
}
