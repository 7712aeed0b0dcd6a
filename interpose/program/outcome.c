#include "program/outcome.h"

#include "base/clock.h"
#include "base/log.h"
#include "program/ahead.h"
#include "recipe/compose.h"
#include "store/counters.h"
#include "store/entry.h"
#include "store/journal.h"
#include "trace/front.h"

static void add_to_journal(const struct request *request, const struct trace_build *event)
{
    if (settings.cache != CACHE_ON && settings.cache != CACHE_REFRESH)
        return;
    struct buffer note = {0};
    entry_begin(&note);
    fields_add_number(&note, RECORD_CREATED, clock_wall());
    fields_add_text(&note, RECORD_APPLICATION, program_invocation_short_name);
    fields_add_text(&note, RECORD_OUTCOME, event->outcome);
    fields_add_text(&note, RECORD_REASON, event->reason);
    fields_add_text(&note, RECORD_DETAIL, request->key.scan.detail);
    if (request->has_key) {
        fields_add(&note, RECORD_MANIFEST, buffer_span(&request->key.manifest));
        fields_add(&note, RECORD_OPTIONS, request->recipe.options);
    }
    if (entry_seal(&note, request->key.digest))
        journal_add(buffer_span(&note));
    buffer_free(&note);
}

void outcome_announce(const struct request *request, cl_program handle, enum outcome outcome)
{
    struct digest_text key = request->has_key ? digest_text(request->key.digest) : (struct digest_text){""};
    uint64_t took = clock_now() - request->started;
    bool was_ahead = request->guessed && outcome == OUTCOME_HIT;
    enum reason reason = was_ahead ? REASON_ABSENT : request->reason;
    outcome = was_ahead ? OUTCOME_MISS : outcome;
    struct trace_build event = {
        .step = recipe_step_name(request->recipe.step),
        .outcome = outcome_name(outcome),
        .reason = reason_row(reason)->name,
        .key = key.text,
        .request = request->number,
        .source = request->source_number,
        .options = request->options.data ?: "",
        .host_ns = took,
        .saved_ns = request->recorded_ns > took ? request->recorded_ns - took : 0,
    };
    log_note("%s: %s%s%s%s%s%s%s in %.1f ms", event.step, event.outcome, reason ? ", " : "", event.reason,
             *request->key.scan.detail ? ": " : "", request->key.scan.detail,
             request->has_key ? ", key " : "", key.text, (double)took / MILLISECOND);
    counters_add_build(outcome, reason);
    counters_add(COUNTER_BUILT_AHEAD, was_ahead);
    counters_add(COUNTER_COMPILED, outcome != OUTCOME_HIT && request->needs_compiler);
    counters_add(COUNTER_SAVED_NS, event.saved_ns);
    if (!request->from_memory) {
        if (outcome != OUTCOME_HIT)
            add_to_journal(request, &event);
        if (request->not_stored)
            compose_note_failure(buffer_span(&request->key.manifest),
                                 span_of_text(program_invocation_short_name), request->not_stored);
        ahead_note_build(request, outcome);
        counters_flush();
    }
    trace_build(handle, &event);
}
