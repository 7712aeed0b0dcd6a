#include "tools/selftest/trial.h"

#include "base/clock.h"
#include "tools/common/cli.h"

#include <glib.h>
#include <string.h>

#define MOST_RUNS_ALONE 3
#define NOWHERE SIZE_MAX
#define DEFAULT_TIMEOUT (120 * SECOND)

/* A hang would cost the whole timeout in every try, so a run under the shim gets this much, plus a multiple
 * of what the run alone took. */
#define SHIM_GRACE (20 * SECOND)
#define SHIM_FACTOR 10

/* From the least loss to the greatest. */
static const char *const cures[] = {"CLSHIM_NATIVE=off", "CLSHIM_POOL=off", "CLSHIM_BUFFERS=off",
                                    "CLSHIM_CACHE=off", "CLSHIM_DISABLE=on"};

struct bench {
    const struct trial_request *request;
    struct run_plan plan;
    struct transcript *alone[MOST_RUNS_ALONE];
    size_t alone_count;
};

uint64_t trial_patience(uint64_t timeout)
{
    return timeout ? timeout : DEFAULT_TIMEOUT;
}

static struct transcript *run(const struct bench *bench, enum run_kind kind, const char *setting)
{
    struct run_plan plan = bench->plan;
    plan.setting = setting;
    g_autofree char *activity = g_strjoin(" with ", runs_kind_name(kind), setting, NULL);
    bench->request->announce(plan.scenario->name, activity);
    return runs_scenario(&plan, kind);
}

/* The run alone that disagrees with the first one at a place, or NULL. */
static const struct transcript *dissenter(const struct bench *bench, size_t place)
{
    for (size_t i = 1; i < bench->alone_count; i++) {
        if (!transcript_agrees(bench->alone[0], bench->alone[i], place))
            return bench->alone[i];
    }
    return NULL;
}

/* Places where the driver differs from itself do not count. */
static size_t first_difference(const struct bench *bench, const struct transcript *other)
{
    for (size_t place = 0; place < transcript_length(bench->alone[0]); place++) {
        if (!transcript_agrees(bench->alone[0], other, place) && !dissenter(bench, place))
            return place;
    }
    return NOWHERE;
}

/* Call it straight after the run of `other`, whose output it takes. */
static json_t *evidence_at(const struct bench *bench, const struct transcript *other, enum run_kind kind,
                           size_t place)
{
    struct step expected = transcript_step(bench->alone[0], place), found = transcript_step(other, place);
    g_autofree char *answer = strcmp(expected.name, found.name) == 0
                                  ? g_strdup(found.answer)
                                  : g_strdup_printf("%s: %s", found.name, found.answer);
    return json_pack("{s:o, s:o, s:s, s:o, s:o}", "step", cli_json_text(span_of_text(expected.name)),
                     "expected", cli_json_text(span_of_text(expected.answer)), "run", runs_kind_name(kind),
                     "found", cli_json_text(span_of_text(answer)), "output", runs_last_output());
}

static json_t *compare_run(const struct bench *bench, enum run_kind kind, const char *setting)
{
    struct transcript *shimmed = run(bench, kind, setting);
    size_t place = first_difference(bench, shimmed);
    json_t *evidence = place == NOWHERE ? NULL : evidence_at(bench, shimmed, kind, place);
    transcript_free(shimmed);
    return evidence;
}

/* Runs cold, warm and early. Returns the first difference, or NULL. Gives `counts`, unless it is NULL, those
 * of the runs that agreed. */
static json_t *compare(const struct bench *bench, const char *setting, struct trial *counts)
{
    json_t *evidence = compare_run(bench, RUN_COLD, setting);
    if (evidence)
        return evidence;
    bench->request->announce(bench->plan.scenario->name, "storing");
    struct settled settled = runs_settle(&bench->plan, trial_patience(bench->request->timeout));
    evidence = compare_run(bench, RUN_WARM, setting);
    if (!evidence && counts) {
        counts->warm = runs_count(&bench->plan);
        if (!settled.finished)
            json_array_append_new(json_object_get(counts->warm, "reasons"),
                                  json_string("The worker did not finish the cold run's entries in time."));
    }
    if (evidence || !settled.changed)
        return evidence;
    evidence = compare_run(bench, RUN_EARLY, setting);
    if (!evidence && counts)
        counts->early = runs_count(&bench->plan);
    return evidence;
}

static bool avoids(const struct bench *bench, const char *setting)
{
    json_t *evidence = compare(bench, setting, NULL);
    bool agreed = !evidence;
    json_decref(evidence);
    return agreed;
}

static const char *find_cure(const struct bench *bench)
{
    const char *known = bench->request->known_cure;
    if (known && avoids(bench, known))
        return known;
    for (size_t i = 0; i < COUNT_OF(cures); i++) {
        if (cures[i] != known && avoids(bench, cures[i]))
            return cures[i];
    }
    return NULL;
}

/* Runs alone again. Returns the first step at which the driver then differs from itself, or NULL. */
static json_t *repeat_alone(struct bench *bench)
{
    json_t *evidence = NULL;
    while (bench->alone_count < MOST_RUNS_ALONE) {
        struct transcript *again = run(bench, RUN_ALONE, NULL);
        size_t place = first_difference(bench, again);
        if (place != NOWHERE && !evidence)
            evidence = evidence_at(bench, again, RUN_ALONE, place);
        bench->alone[bench->alone_count++] = again;
    }
    return evidence;
}

/* Any setting would seem to avoid a difference that comes only now and then, so it must first come again. */
static struct trial investigate(struct bench *bench, json_t *first)
{
    struct trial trial = {.verdict = TRIAL_DIFFERS};
    json_t *unstable = repeat_alone(bench), *second = compare(bench, NULL, &trial);
    if (second) {
        trial.evidence = json_incref(second);
        trial.recurs = true;
        trial.setting = find_cure(bench);
    } else {
        trial.verdict = unstable ? TRIAL_UNSTABLE : TRIAL_DIFFERS;
        trial.evidence = json_incref(unstable ? unstable : first);
    }
    json_decref(first);
    json_decref(second);
    json_decref(unstable);
    return trial;
}

static struct trial skip(const struct transcript *alone)
{
    struct step last = transcript_step(alone, SIZE_MAX);
    return (struct trial){
        .verdict = TRIAL_SKIPPED,
        .evidence = json_pack("{s:o, s:n, s:s, s:o, s:o}", "step", cli_json_text(span_of_text(last.name)),
                              "expected", "run", runs_kind_name(RUN_ALONE), "found",
                              cli_json_text(span_of_text(last.answer)), "output", runs_last_output())};
}

struct trial trial_run(const struct trial_request *request)
{
    struct bench bench = {
        .request = request,
        .plan = {request->scenario, request->device, trial_patience(request->timeout), NULL}};
    uint64_t started = clock_now();
    bench.alone[0] = run(&bench, RUN_ALONE, NULL);
    bench.alone_count = 1;
    if (!request->timeout)
        bench.plan.patience = SHIM_GRACE + SHIM_FACTOR * (clock_now() - started);

    struct trial trial = {.verdict = TRIAL_SAME};
    if (transcript_is_complete(bench.alone[0])) {
        json_t *evidence = compare(&bench, NULL, &trial);
        if (evidence) {
            json_decref(trial.warm);
            trial = investigate(&bench, evidence);
        }
    } else {
        trial = skip(bench.alone[0]);
    }
    for (size_t i = 0; i < bench.alone_count; i++)
        transcript_free(bench.alone[i]);
    return trial;
}
