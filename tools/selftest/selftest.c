#include "tools/selftest/selftest.h"

#include "tools/common/cli.h"
#include "tools/common/launcher.h"
#include "tools/selftest/children.h"
#include "tools/selftest/display.h"
#include "tools/selftest/playground.h"
#include "tools/selftest/trial.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

static const char *const verdict_names[] = {[TRIAL_SAME] = "same",
                                            [TRIAL_DIFFERS] = "differs",
                                            [TRIAL_UNSTABLE] = "unstable",
                                            [TRIAL_SKIPPED] = "skipped"};

struct score {
    unsigned compared;
    unsigned different;
    json_int_t hits;
    json_int_t builds;
    GPtrArray *settings; /* those that avoid the differences, each once */
};

/* An array of objects with `platform`, `name` and `driver`. NULL after a message. */
static json_t *list_devices(uint64_t timeout)
{
    struct transcript *listing = runs_list_devices(trial_patience(timeout));
    json_t *devices = NULL, *device = NULL;
    if (transcript_is_complete(listing)) {
        devices = json_array();
        for (size_t i = 1; i + 1 < transcript_length(listing); i++) {
            struct step step = transcript_step(listing, i);
            if (strcmp(step.name, "platform") == 0)
                json_array_append_new(devices, device = json_object());
            json_object_set_new(device, step.name, cli_json_text(span_of_text(step.answer)));
        }
    } else {
        struct step last = transcript_step(listing, SIZE_MAX);
        cli_fail("cannot list the devices, even without the shim: %s: %s", last.name, last.answer);
    }
    transcript_free(listing);
    return devices;
}

static void add_to_score(struct score *score, const struct trial *trial)
{
    json_int_t hits = 0, misses = 0, bypasses = 0;
    if (trial->warm)
        json_unpack(trial->warm, "{s:I, s:I, s:I}", "hits", &hits, "misses", &misses, "bypasses", &bypasses);
    score->hits += hits;
    score->builds += hits + misses + bypasses;
    score->compared += trial->verdict != TRIAL_SKIPPED;
    score->different += trial->verdict == TRIAL_DIFFERS;
    if (trial->setting && !g_ptr_array_find(score->settings, trial->setting, NULL))
        g_ptr_array_add(score->settings, (void *)trial->setting);
}

static json_t *conclusion(const struct score *score)
{
    if (!score->compared)
        return json_string("Nothing could be compared on this device.");
    g_autoptr(GString) words = g_string_new("");
    g_string_printf(words, "Compared: %u. Different: %u.", score->compared, score->different);
    if (!score->different)
        g_string_append_printf(words, " Builds that hit in the warm runs: %lld of %lld.", score->hits,
                               score->builds);
    for (unsigned i = 0; i < score->settings->len; i++)
        g_string_append_printf(words, "%s%s%s", i ? " and " : " On this device, set ",
                               (char *)score->settings->pdata[i], i + 1 == score->settings->len ? "." : "");
    if (score->different && !score->settings->len)
        g_string_append(words, " Run without the shim on this device.");
    return json_string(words->str);
}

/* Adds the results to `device`, and its counts to `total`. */
static void test_device(const struct selftest_request *request, unsigned index, json_t *device,
                        struct score *total)
{
    g_autoptr(GPtrArray) needed = g_ptr_array_new();
    struct score score = {.settings = needed};
    json_t *results = json_array(), *advice = json_array();
    display_device(device);
    for (const struct scenario *scenario = scenarios; scenario->name; scenario++) {
        if (request->scenario && request->scenario != scenario)
            continue;
        struct trial trial = trial_run(
            &(struct trial_request){scenario, index, request->timeout,
                                    needed->len ? needed->pdata[needed->len - 1] : NULL, display_activity});
        add_to_score(&score, &trial);
        json_t *result = json_pack("{s:s, s:s, s:s, s:o?, s:b, s:s?, s:o?, s:o?}", "name", scenario->name,
                                   "checks", scenario->checks, "verdict", verdict_names[trial.verdict],
                                   "evidence", trial.evidence, "recurs", trial.recurs, "setting",
                                   trial.setting, "warm", trial.warm, "early", trial.early);
        display_scenario(result);
        json_array_append_new(results, result);
    }
    for (unsigned i = 0; i < needed->len; i++)
        json_array_append_new(advice, json_string(needed->pdata[i]));
    json_object_set_new(device, "message", conclusion(&score));
    json_object_set_new(device, "settings", advice);
    json_object_set_new(device, "scenarios", results);
    display_conclusion(device);
    total->compared += score.compared;
    total->different += score.different;
}

static json_t *kept_settings(void)
{
    json_t *list = json_array();
    g_auto(GStrv) kept = playground_kept_settings();
    for (char **setting = kept; *setting; setting++)
        json_array_append_new(list, cli_json_text(span_of_text(*setting)));
    return list;
}

static int test_devices(const struct selftest_request *request, const json_t *devices)
{
    struct score total = {0};
    json_t *tested = json_array(), *kept = kept_settings();
    g_autofree char *wanted = g_strstrip(g_strdup(request->device ? request->device : ""));
    display_start(request->json, kept);
    for (unsigned i = 0; i < json_array_size(devices); i++) {
        json_t *device = json_array_get(devices, i);
        if (strcasestr(json_string_value(json_object_get(device, "name")), wanted)) {
            test_device(request, i, device, &total);
            json_array_append(tested, device);
        }
    }
    if (!json_array_size(tested))
        cli_fail("no OpenCL device%s; `clshim doctor` lists the devices, and names what is missing",
                 json_array_size(devices) ? " of that name" : "");
    bool passed = total.compared && !total.different;
    json_t *report = json_pack("{s:s, s:o, s:o}", "status", passed ? "ok" : "problem", "kept_settings", kept,
                               "devices", tested);
    if (request->json)
        cli_print_json(report);
    else
        json_decref(report);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void clean_up(void)
{
    display_clear_activity();
    playground_close();
}

int selftest_run(const struct selftest_request *request)
{
    /* A shim that cannot be preloaded is no difference. */
    if (!launcher_preload())
        return EXIT_FAILURE;
    launcher_unload();
    if (!children_start(clean_up))
        return cli_fail("cannot start a process: %m");
    if (!playground_open())
        return EXIT_FAILURE;
    json_t *devices = list_devices(request->timeout);
    int status = devices ? test_devices(request, devices) : EXIT_FAILURE;
    json_decref(devices);
    children_end_all();
    clean_up();
    return status;
}
