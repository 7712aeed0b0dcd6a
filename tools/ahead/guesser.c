#include "tools/ahead/guesser.h"

#include "base/log.h"
#include "base/settings.h"
#include "jobs/guess.h"
#include "recipe/reproduce.h"
#include "recipe/state.h"
#include "store/counters.h"
#include "store/store.h"
#include "tools/ahead/budget.h"
#include "tools/ahead/change.h"
#include "tools/ahead/crew.h"
#include "tools/ahead/plan.h"
#include "tools/worker/build_context.h"
#include "tools/worker/builder.h"
#include "tools/worker/cache_redirect.h"
#include "tools/worker/schedule.h"
#include "tools/worker/slot.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

/* Long enough for the kernel's counts, which move in steps of 10 ms. */
#define TICK (50 * MILLISECOND)
#define LONGEST_TICK SECOND
#define LONGEST_IDLE (2 * SECOND)
/* How much of a processor others may use, for it still to count as idle. */
#define NOISE 0.35
/* Helpers take at most one part in so many of what would be free without them. */
#define HOST_SHARE 2
#define GPU_SHARE 20
/* NVIDIA's driver opens contexts in turn, so helpers that start together all start late. */
#define GPU_OPENING 3

/* A task has these beside the fields of the plan's miss. Without an entry it only opens the driver. */
enum task_tag {
    TASK_ENTRY = 100,
    TASK_CHANGE,
};

struct report {
    enum plan_result result;
    struct digest key;
};

/* In a helper. */

static bool open_driver(struct span task, struct build_context *context)
{
    g_autofree char *driver = span_copy(fields_find(task, GUESS_DRIVER));
    setpriority(PRIO_PROCESS, 0, 19);
    setpgid(0, 0);
    /* If memory runs out after all, the kernel is to kill a helper first. */
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
    counters_join_run();
    /* The driver's path and variables may be relative. */
    build_context_enter(fields_find(task, GUESS_DIRECTORY));
    return driver && cache_redirect_begin() && build_context_open_driver(context, driver) &&
           build_context_choose_like(context, fields_find(task, GUESS_MANIFEST), false);
}

static enum plan_result build(struct order order, const struct targets *targets, struct report *report)
{
    struct key key;
    struct buffer guess = {0};
    enum reason no_key = reproduce_key(&key, &order.recipe, targets);
    report->key = key.digest;
    key_free(&key);
    int lock = no_key || store_has(report->key) ? -1 : guess_begin(report->key, order.most_build_ns);
    if (lock < 0)
        return no_key ? PLAN_FAILED : PLAN_NEEDLESS;
    order.guess = &guess;
    order.scope = builder_least_scope(&order.recipe, targets);
    struct built built = builder_run(&order, targets);
    bool fits = built.outcome == BUILT_NEW && digest_equal(built.key, report->key) &&
                state_of(entry_body(buffer_span(&guess))) != ENTRY_EMPTY;
    bool is_there = guess_end(report->key, lock, fits ? buffer_span(&guess) : span_of(NULL, 0));
    log_note("ahead: %s: %s", digest_text(report->key).text,
             is_there       ? "guessed"
             : built.reason ? reason_row(built.reason)->name
                            : "dropped");
    buffer_free(&guess);
    return is_there ? PLAN_BUILT : built.outcome == BUILT_FAILED ? PLAN_FAILED : PLAN_NEEDLESS;
}

static void serve(struct span task, void *shared)
{
    static struct build_context context;
    struct report *report = shared;
    if (!fields_find(task, TASK_ENTRY).data) {
        report->result = open_driver(task, &context) ? PLAN_NEEDLESS : PLAN_FAILED;
        return;
    }
    struct buffer entry = {0}, changed = {0};
    struct span body = plan_read_entry(fields_digest(task, TASK_ENTRY), &entry);
    struct order order = {.application = fields_find(task, GUESS_APPLICATION),
                          .most_build_ns = fields_number(body, RECORD_BUILD_NS)};
    build_context_enter(fields_find(task, GUESS_DIRECTORY));
    if (recipe_read(fields_find(body, RECORD_RECIPE), &order.recipe))
        change_apply(fields_find(task, TASK_CHANGE), &order.recipe, &changed);
    if (recipe_read(buffer_span(&changed), &order.recipe))
        report->result = build(order, &context.targets, report);
    buffer_free(&changed);
    buffer_free(&entry);
}

/* In the guesser. */

static struct plan plan;
static struct crew crew = {.serve = serve};
static int place = -1;                 /* held while there is a crew: a machine has only one */
static size_t room;                    /* how many helpers may be at work */
static size_t most_helpers = SIZE_MAX; /* the number that fitted when memory was last short */
static uint64_t last_work;

static void give(struct helper *helper, struct plan_step *step)
{
    struct buffer task = {0};
    FIELDS_EACH (field, buffer_span(&plan.miss)) {
        if (field.tag != GUESS_HEADERS)
            fields_add(&task, field.tag, field.value);
    }
    if (step) {
        fields_add_digest(&task, TASK_ENTRY, step->entry);
        fields_add(&task, TASK_CHANGE, buffer_span(&plan.change));
    }
    helper->task = step;
    helper->label = plan.target;
    crew_give(helper, buffer_span(&task));
    buffer_free(&task);
}

static void dismiss(struct helper *helper)
{
    if (helper->state == HELPER_BUSY)
        plan_finish(&plan, helper->task, PLAN_RETURNED, ((const struct report *)helper->report)->key);
    crew_dismiss(&crew, helper);
}

static void finish(struct helper *helper)
{
    const struct report *report = helper->report;
    bool is_broken = helper->state == HELPER_DEAD || (!helper->task && report->result == PLAN_FAILED);
    plan_finish(&plan, helper->task, is_broken ? PLAN_FAILED : report->result, report->key);
    helper->task = NULL;
    last_work = clock_now();
    if (is_broken)
        dismiss(helper);
}

static void end_crew(void)
{
    while (crew.count)
        dismiss(crew.helpers[0]);
    crew_end(&crew);
    close(place);
    place = -1;
    room = 0;
}

static bool hire(void)
{
    int slot;
    if (!slot_take(SLOT_TO_COMPILE, true, &slot))
        return false;
    /* Not sooner: on a busy machine that would slow our own end, which the application may wait for. */
    if (getsid(0) != getpid())
        schedule_lower_session();
    struct helper *helper = crew_hire(&crew);
    close(slot);
    if (helper)
        give(helper, NULL);
    return helper != NULL;
}

/* One processor is always the application's. A helper that lacks one only gets no further task, but one that
 * holds memory which is now short has to go. */
static void measure(struct budget_reading before, struct budget_reading now)
{
    g_autofree char *gpu = span_copy(fields_find(buffer_span(&plan.miss), GUESS_GPU));
    double spare = budget_spare(before, now, crew_time_used(&crew));
    room = (size_t)fmax(fmin(spare + NOISE, now.processors - 1), 0);
    if (room && place < 0 && !slot_take(SLOT_TO_GUESS, false, &place))
        room = 0;
    if (!room && !crew.count)
        return;
    size_t fit = (budget_helpers() + crew.count) / HOST_SHARE;
    if (gpu)
        fit = MIN(fit, (budget_gpu_helpers(gpu) + crew.count) / GPU_SHARE);
    /* A helper may be larger than we reckon, and one hired in its place would end the same way. */
    if (crew.count > fit)
        most_helpers = MIN(most_helpers, fit);
    room = MIN(room, MIN(fit, most_helpers));
    while (crew.count > fit)
        dismiss(crew.helpers[crew.count - 1]);
}

static void assign(void)
{
    size_t busy = 0, opening = 0;
    for (size_t i = crew.count; i-- > 0;) {
        if (crew.helpers[i]->label != plan.target)
            dismiss(crew.helpers[i]);
    }
    for (size_t i = 0; i < crew.count; i++) {
        busy += crew.helpers[i]->state == HELPER_BUSY;
        opening += crew.helpers[i]->state == HELPER_BUSY && !crew.helpers[i]->task;
    }
    for (size_t i = 0; i < crew.count && busy < room && plan_count_due(&plan, room); i++) {
        if (crew.helpers[i]->state == HELPER_IDLE) {
            give(crew.helpers[i], plan_start(&plan));
            busy++;
        }
    }
    size_t wanted = plan_count_due(&plan, room);
    if (fields_find(buffer_span(&plan.miss), GUESS_GPU).data)
        wanted = MIN(wanted, GPU_OPENING);
    for (; crew.count < room && opening < wanted && hire(); opening++)
        busy++;
    if (!busy && (!crew.count || !plan.queue.length || clock_now() - last_work > LONGEST_IDLE))
        end_crew();
}

/* False once the socket is closed. */
static bool read_messages(int messages)
{
    static char message[GUESS_MAX_DETAILS];
    ssize_t size;
    while ((size = recv(messages, message, sizeof message, MSG_DONTWAIT)) > 0)
        plan_note_build(&plan, span_of(message, (size_t)size));
    return size < 0 && errno == EAGAIN;
}

void guesser_run(int messages)
{
    struct budget_reading before = {0};
    uint64_t tick = TICK, next_tick = 0; /* 0 while there is nothing to do */
    /* We stay as long as the application, and a working directory keeps its file system mounted. */
    build_context_enter(span_of_text("/"));
    while (read_messages(messages)) {
        if (clock_now() >= next_tick) {
            struct budget_reading now = budget_read();
            room = 0;
            if (next_tick)
                measure(before, now);
            before = now;
            /* On a machine that stays busy, look less and less often. */
            tick = crew.count || room || !next_tick ? TICK : MIN(tick + tick / 4, LONGEST_TICK);
            next_tick = clock_now() + tick;
        }
        assign();
        next_tick = crew.count || plan_count_due(&plan, room) ? next_tick : 0;
        uint64_t left = next_tick - MIN(next_tick, clock_now());
        struct helper *helper = crew_wait(&crew, messages, next_tick ? (int)(left / MILLISECOND) + 1 : -1);
        if (helper)
            finish(helper);
    }
    end_crew();
    plan_end(&plan);
}
