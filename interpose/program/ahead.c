#include "program/ahead.h"

#include "base/log.h"
#include "base/settings.h"
#include "jobs/guess.h"
#include "jobs/worker.h"
#include "recipe/runs.h"
#include "recipe/storing.h"

#include <stdlib.h>
#include <unistd.h>

#define MAX_STEPS 1024
/* Helpers take about this long to start. */
#define LEAST_WORTH_MS 200
/* Comparing options takes quadratic time. */
#define MAX_OPTIONS ((size_t)8 << 10)
/* Helpers use a GPU only while more than this is left. See GPU_SHARE in tools/ahead/guesser.c. */
#define SAFE_ALLOCATION (UINT64_C(8) << 30)
#define END_PATIENCE (5 * SECOND)

enum guessing {
    GUESSING_NOT_YET,
    GUESSING,
    GUESSING_ON_GPU,
    GUESSING_ENDED,
};

static struct lock lock; /* guards `run` */
static struct {
    unsigned generation; /* a forked child is another run */
    uint32_t id;
    size_t count;
    struct buffer unwritten; /* a run in which all builds hit is not written */
    uint64_t compiles, compile_ns;
} run;

static _Atomic(enum guessing) guessing;
static _Atomic uint64_t allocated;
static atomic_bool waited_in_vain;

static void lock_run(void)
{
    lock_take(&lock);
    if (run.generation == process_generation)
        return;
    /* Not freed, since the fork may have come in the middle of a change. */
    run = (typeof(run)){.generation = process_generation};
    guessing = GUESSING_NOT_YET;
}

/* Writes the steps so far, and returns the run's ID. */
static uint32_t write_and_unlock_run(void)
{
    uint32_t id = run.id = run.id ?: (uint32_t)process_random() | 1;
    struct buffer steps = run.unwritten;
    run.unwritten = (struct buffer){0};
    lock_drop(&lock);
    for (size_t i = 0; i < steps.size / sizeof(struct run_step); i++)
        ((struct run_step *)steps.data)[i].run = id;
    runs_append(buffer_span(&steps));
    buffer_free(&steps);
    return id;
}

/* Whether a run that built this source went on to compile enough to be worth starting helpers. */
static bool expects_more(uint64_t source, uint32_t own)
{
    struct buffer all = {0};
    runs_read(&all);
    struct span steps = buffer_span(&all);
    uint32_t found[RUNS_MAX_FOUND];
    bool worth = false;
    for (size_t i = runs_find(steps, source, own, found); !worth && i-- > 0;) {
        uint64_t all_ms = 0, this_ms = 0;
        RUNS_EACH (step, steps) {
            all_ms += step->run == found[i] ? step->build_ms : 0;
            this_ms = step->run == found[i] && step->source == source ? step->build_ms : this_ms;
        }
        worth = all_ms - this_ms >= LEAST_WORTH_MS;
    }
    buffer_free(&all);
    return worth;
}

static bool is_on_gpu(const struct request *request)
{
    return request->targets.quirks->backend == QUIRKS_NVIDIA;
}

static void describe_miss(struct buffer *details, const struct request *request, uint32_t id)
{
    char *directory = getcwd(NULL, 0);
    fields_add_number(details, GUESS_RUN, id);
    fields_add_number(details, GUESS_SOURCE, runs_source_of(&request->recipe));
    fields_add(details, GUESS_MANIFEST, buffer_span(&request->key.manifest));
    fields_add(details, GUESS_OPTIONS, request->recipe.options);
    fields_add_text(details, GUESS_DRIVER, request->key.driver->path);
    fields_add_text(details, GUESS_DIRECTORY, directory);
    fields_add_text(details, GUESS_APPLICATION, program_invocation_short_name);
    if (is_on_gpu(request))
        fields_add_text(details, GUESS_GPU, targets_describe(&request->targets, 0)->name);
    if (details->size + request->recipe.headers.size < GUESS_MAX_DETAILS - 64)
        fields_add(details, GUESS_HEADERS, request->recipe.headers);
    free(directory);
}

/* `id` is 0 for a hit. */
static void tell(const struct request *request, uint32_t id)
{
    struct buffer details = {0};
    fields_add_digest(&details, GUESS_KEY, request->key.digest);
    fields_add_number(&details, GUESS_REQUEST, runs_request_of(&request->recipe));
    if (id)
        describe_miss(&details, request, id);
    if (!details.failed && details.size <= GUESS_MAX_DETAILS)
        worker_tell(&(struct worker_message){.request = WORKER_AHEAD, .details = buffer_span(&details)});
    buffer_free(&details);
}

static bool is_guessing(void)
{
    enum guessing now = guessing;
    return now == GUESSING || now == GUESSING_ON_GPU;
}

static void tell_of_miss(const struct request *request, uint32_t id)
{
    enum guessing state = guessing;
    if (state == GUESSING_ENDED || request->recipe.options.size > MAX_OPTIONS ||
        (is_on_gpu(request) && allocated > SAFE_ALLOCATION))
        return;
    /* If the guess exists, another process of the same job has helpers already. */
    if (state == GUESSING_NOT_YET &&
        (guess_exists(request->key.digest) || !expects_more(runs_source_of(&request->recipe), id)))
        return;
    if (state != GUESSING_ON_GPU)
        atomic_compare_exchange_strong(&guessing, &state, is_on_gpu(request) ? GUESSING_ON_GPU : GUESSING);
    tell(request, id);
}

bool ahead_take(const struct request *request, struct buffer *entry)
{
    if (!settings.jobs || !storing_is_allowed() || !request->has_key || request->targets.draft)
        return false;
    lock_run();
    uint64_t usual_ns = run.compiles ? run.compile_ns / run.compiles : 0;
    tell_of_miss(request, write_and_unlock_run());
    /* Helpers that are starved or stopped get no second wait, until one of them finishes a guess. */
    enum guess_state state = guess_take(request->key.digest, !waited_in_vain, usual_ns, entry);
    if (state != GUESS_ABSENT) {
        waited_in_vain = state == GUESS_LATE;
        log_note("%s: %s", digest_text(request->key.digest).text,
                 state == GUESS_LATE ? "its helper is late" : "built ahead");
    }
    return state == GUESS_TAKEN;
}

void ahead_note_build(const struct request *request, enum outcome outcome)
{
    if (outcome > OUTCOME_MISS || !request->has_key || !storing_is_allowed())
        return;
    uint64_t build_ns = request->recorded_ns ?: clock_now() - request->started;
    struct run_step step = {.build_ms = (uint32_t)(build_ns / MILLISECOND),
                            .source = runs_source_of(&request->recipe),
                            .key = request->key.digest};
    lock_run();
    if (run.count++ < MAX_STEPS)
        buffer_add(&run.unwritten, &step, sizeof step);
    run.compiles += !request->recorded_ns;
    run.compile_ns += request->recorded_ns ? 0 : build_ns;
    if (run.id || outcome == OUTCOME_MISS)
        write_and_unlock_run();
    else
        lock_drop(&lock);
    if (outcome == OUTCOME_HIT && is_guessing())
        tell(request, 0);
}

void ahead_note_buffer(size_t size)
{
    if (allocated <= SAFE_ALLOCATION)
        allocated += size < SAFE_ALLOCATION ? size : SAFE_ALLOCATION + 1;
    if (allocated <= SAFE_ALLOCATION || guessing != GUESSING_ON_GPU || !worker_was_started())
        return;
    KEEP_ERRNO;
    NO_CANCELLATION;
    int fd = worker_ask(&(struct worker_message){.request = WORKER_AHEAD});
    if (fd >= 0) {
        worker_await(fd, END_PATIENCE);
        close(fd);
    }
    guessing = GUESSING_ENDED;
}
