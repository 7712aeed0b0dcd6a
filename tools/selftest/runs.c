#include "tools/selftest/runs.h"

#include "base/process.h"
#include "base/reasons.h"
#include "tools/common/cli.h"
#include "tools/selftest/children.h"
#include "tools/selftest/playground.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define OUTPUT_TAIL 1000
/* NVIDIA's own cache gives old code after a header's edit, which would leave nothing right to compare with.
 */
#define SETTING_ALONE "CUDA_CACHE_DISABLE=1"

/* The arguments of this command, run again. */
#define CLSHIM(...) ((char *const *)(const char *const[]){process_own_path(), __VA_ARGS__, NULL})

const char *runs_kind_name(enum run_kind kind)
{
    static const char *const names[] = {
        [RUN_ALONE] = "alone", [RUN_COLD] = "cold", [RUN_WARM] = "warm", [RUN_EARLY] = "early"};
    return names[kind];
}

static char *run(char *const argv[], const char *setting, bool errors_too, uint64_t patience)
{
    g_auto(GStrv) environment = playground_environment();
    if (setting) {
        g_auto(GStrv) parts = g_strsplit(setting, "=", 2);
        environment = g_environ_setenv(environment, parts[0], parts[1], true);
    }
    return children_run(argv, environment, playground_path(PLAYGROUND_OUTPUT), errors_too, patience);
}

static struct transcript *run_probe(char *const argv[], const char *setting, uint64_t patience)
{
    g_autofree char *ending = run(argv, setting, true, patience);
    return transcript_read(playground_path(PLAYGROUND_TRANSCRIPT), ending);
}

struct transcript *runs_list_devices(uint64_t patience)
{
    playground_empty_home();
    return run_probe(CLSHIM("probe", playground_path(PLAYGROUND_TRANSCRIPT)), NULL, patience);
}

struct transcript *runs_scenario(const struct run_plan *plan, enum run_kind kind)
{
    children_end_all();
    playground_empty_home();
    if (kind == RUN_COLD || kind == RUN_EARLY)
        playground_empty_cache();
    if (kind == RUN_COLD)
        remove(playground_path(PLAYGROUND_EARLY));
    if (kind == RUN_EARLY)
        g_free(run(CLSHIM("import", playground_path(PLAYGROUND_EARLY)), NULL, false, plan->patience));
    g_autofree char *device = g_strdup_printf("%u", plan->device);
    char *const *shimmed =
        CLSHIM("run", "--", process_own_path(), "probe", playground_path(PLAYGROUND_TRANSCRIPT), device,
               playground_path(PLAYGROUND_HOME), plan->scenario->name);
    char *const *alone = shimmed + 3;
    return kind == RUN_ALONE ? run_probe(alone, SETTING_ALONE, plan->patience)
                             : run_probe(shimmed, plan->setting, plan->patience);
}

json_t *runs_last_output(void)
{
    g_autofree char *text = NULL;
    gsize size = 0;
    if (!g_file_get_contents(playground_path(PLAYGROUND_OUTPUT), &text, &size, NULL))
        return json_string("");
    size_t skipped = size - MIN(size, OUTPUT_TAIL);
    return cli_json_text(span_trim(span_of(text + skipped, size - skipped)));
}

/* NULL if the subcommand failed, which jansson's getters take for empty. */
static json_t *ask(char *const argv[], const struct run_plan *plan)
{
    g_free(run(argv, NULL, false, plan->patience));
    return json_load_file(playground_path(PLAYGROUND_OUTPUT), 0, NULL);
}

/* Returns the bundle's size, or 0 if there is none. */
static off_t export_to(const char *name, const struct run_plan *plan)
{
    struct stat bundle;
    g_autofree char *failure = run(CLSHIM("export", playground_path(name)), NULL, false, plan->patience);
    return !failure && stat(playground_path(name), &bundle) == 0 ? bundle.st_size : 0;
}

struct settled runs_settle(const struct run_plan *plan, uint64_t patience)
{
    off_t early = export_to(PLAYGROUND_EARLY, plan);
    g_autofree char *failure = run(CLSHIM("wait"), NULL, false, patience);
    json_decref(ask(CLSHIM("stats", "--zero", "--json"), plan));
    return (struct settled){.finished = !failure,
                            .changed = early && early != export_to(PLAYGROUND_HOME "/finished", plan)};
}

static void add_reason(json_t *reasons, const char *name, const char *explanation)
{
    g_autofree char *sentence = g_strdup_printf("%s: %s", name, explanation);
    for (size_t i = 0; i < json_array_size(reasons); i++) {
        if (strcmp(json_string_value(json_array_get(reasons, i)), sentence) == 0)
            return;
    }
    json_array_append_new(reasons, cli_json_text(span_of_text(sentence)));
}

/* A miss that stored nothing is followed by a note that says why. Bypasses have been added already. */
static void explain_misses(json_t *reasons, json_int_t not_hits, const json_t *bypassed,
                           const struct run_plan *plan)
{
    g_autofree char *last = g_strdup_printf("--last=%lld", not_hits);
    json_t *answer = ask(CLSHIM("explain", last, "--json"), plan),
           *builds = json_object_get(answer, "builds");
    for (size_t i = 0; i < json_array_size(builds); i++) {
        const char *outcome, *reason, *cause;
        if (json_unpack(json_array_get(builds, i), "{s:s, s:s, s:[s]}", "outcome", &outcome, "reason",
                        &reason, "causes", &cause) == 0 &&
            outcome_named(span_of_text(outcome)) != OUTCOME_ERROR && !json_object_get(bypassed, reason))
            add_reason(reasons, reason, cause);
    }
    json_decref(answer);
}

static json_int_t count_of(const json_t *stats, const char *name)
{
    return json_integer_value(json_object_get(stats, name));
}

json_t *runs_count(const struct run_plan *plan)
{
    json_t *stats = ask(CLSHIM("stats", "--json"), plan), *reasons = json_array(), *times;
    json_int_t misses = count_of(stats, "misses"), bypasses = count_of(stats, "bypasses");
    const char *name;
    json_t *bypassed = json_object_get(stats, "bypass_reasons");
    json_object_foreach (bypassed, name, times)
        add_reason(reasons, name, reason_row(reason_named(span_of_text(name)))->explanation);
    if (misses)
        explain_misses(reasons, misses + bypasses + count_of(stats, "errors"), bypassed, plan);
    json_t *counts =
        json_pack("{s:I, s:I, s:I, s:I, s:I, s:o}", "hits", count_of(stats, "hits"), "misses", misses,
                  "bypasses", bypasses, "kernels_recycled", count_of(stats, "kernels_recycled"),
                  "buffers_recycled", count_of(stats, "buffers_recycled"), "reasons", reasons);
    json_decref(stats);
    return counts;
}
