/* Tells everyone who listens what became of an attempt. */
#include "program/request.h"

#include "base/clock.h"
#include "base/log.h"
#include "store/counters.h"
#include "store/entry.h"
#include "store/folder.h"
#include "store/journal.h"
#include "trace/front.h"

#include <stdio.h>

static void add_to_journal(const struct attempt *attempt, const struct trace_build *event)
{
    bool storing = settings.cache == CACHE_ON || settings.cache == CACHE_REFRESH;
    if (!storing || folder_check() == FOLDER_UNSAFE)
        return;
    struct buffer note = {0};
    entry_begin(&note);
    fields_add_number(&note, RECORD_CREATED, clock_wall());
    fields_add_text(&note, RECORD_APPLICATION, program_invocation_short_name);
    fields_add_text(&note, RECORD_OUTCOME, event->outcome);
    fields_add_text(&note, RECORD_REASON, event->reason);
    fields_add_text(&note, RECORD_DETAIL, attempt->key.scan.detail);
    if (attempt->keyed)
        fields_add(&note, RECORD_MANIFEST, buffer_span(&attempt->key.manifest));
    if (entry_seal(&note, attempt->key.digest))
        journal_add(buffer_span(&note));
    buffer_free(&note);
}

static void count(const struct attempt *attempt, const struct trace_build *event, cl_int status, bool hit)
{
    counters_add_build(hit                    ? OUTCOME_HIT
                       : status != CL_SUCCESS ? OUTCOME_ERROR
                       : attempt->bypass      ? OUTCOME_BYPASS
                                              : OUTCOME_MISS,
                       attempt->bypass);
    counters_add(COUNTER_COMPILED, !hit && attempt->bypass != REASON_NO_SOURCE);
    counters_add(COUNTER_SAVED_NS, event->saved_ns);
}

void attempt_report(const struct attempt *attempt, cl_int status, bool hit)
{
    struct digest_text key = attempt->keyed ? digest_text(attempt->key.digest) : (struct digest_text){""};
    uint64_t took = clock_now() - attempt->started;
    enum reason reason = attempt->bypass ? attempt->bypass : attempt->miss;
    struct trace_build event = {
        .step = recipe_step_name(attempt->recipe.step),
        .outcome = hit                    ? "hit"
                   : status != CL_SUCCESS ? "error"
                   : attempt->bypass      ? "bypass"
                                          : "miss",
        .reason = hit || !reason ? "" : reason_row(reason)->name,
        .key = key.text,
        .request = attempt->request,
        .host_ns = took,
        .saved_ns = hit && attempt->recorded_ns > took ? attempt->recorded_ns - took : 0,
    };
    log_note("%s: %s%s%s%s%s%s%s in %.1f ms", event.step, event.outcome, *event.reason ? ", " : "",
             event.reason, *attempt->key.scan.detail ? ": " : "", attempt->key.scan.detail,
             attempt->keyed ? ", key " : "", key.text, (double)took / MILLISECOND);
    count(attempt, &event, status, hit);
    if (!attempt->from_memory) {
        if (!hit)
            add_to_journal(attempt, &event);
        counters_flush();
    }
    if (trace_wants(TRACE_EVENT_BUILD))
        trace.build(&event);
}
