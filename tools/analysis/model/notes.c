#include "tools/analysis/model/notes.h"

#include <inttypes.h>

static void note_count(json_t *notes, uint64_t count, const char *what)
{
    if (count)
        json_array_append_new(notes, json_sprintf("%" PRIu64 " %s", count, what));
}

json_t *notes_of(const struct profile *profile)
{
    const struct playback_totals *totals = &profile->totals;
    json_t *notes = json_array(), *missing = document_get(totals->recording, "missing");
    for (size_t i = 0; i < json_array_size(missing); i++)
        json_array_append_new(
            notes, json_sprintf("Missing: %s", document_text(json_array_get(missing, i), "message")));
    for (guint i = 0; i < totals->problems->len; i++) {
        g_autofree char *note = g_strdup_printf("Incomplete: %s.", (char *)totals->problems->pdata[i]);
        json_array_append_new(notes, document_text_or_null(note));
    }
    note_count(notes, totals->ctf.discarded_events,
               "events were lost because LTTng's buffers were full, so counts and totals are too low. "
               "`clshim trace --lossless` loses none.");
    note_count(notes, totals->ctf.discarded_packets,
               "whole buffers of events were overwritten or lost, so counts and totals are too low.");
    if (totals->absent_commands > totals->ctf.discarded_events + totals->ctf.impossible_events)
        note_count(
            notes, totals->absent_commands,
            "commands are not in the trace: a snapshot overwrote them, they came before the session, or "
            "a filter left them out.");
    note_count(notes, totals->ctf.impossible_events,
               "events have impossible times and were left out: the trace may be damaged.");
    note_count(notes, totals->repeated_events, "events were recorded by two sessions, and are counted once.");
    note_count(notes, totals->untimed_commands, "commands lost their device times.");
    uint64_t failed = 0;
    for (guint i = 0; i < profile->kernels.all->len; i++)
        failed += ((const struct operation *)profile->kernels.all->pdata[i])->failed;
    note_count(notes, failed, "launches failed; they are counted but not timed.");
    if (profile->kernels.all->len > OPERATIONS_MOST)
        note_count(notes, OPERATIONS_MOST, "kernel names are told apart; the rest share the row (others).");
    if (profile->ranges.all->len > OPERATIONS_MOST)
        note_count(notes, OPERATIONS_MOST, "range names are told apart; the rest share the row (others).");
    note_count(
        notes, origins_count_changed_files(profile->origins),
        "files of code are gone, were rebuilt or have no build ID, so their sites are given as offsets.");
    note_count(notes, origins_count_calls_without(profile->origins),
               "calls have no site: the trace has more origins than are followed.");
    note_count(notes, profile->memory.not_followed,
               "allocations are in no site's live memory: more were live at once than are followed.");
    note_count(notes, totals->ranges.forgotten,
               "ranges are left out: more were open at once than are followed.");
    if (profile->timing == TIMING_SAMPLED)
        json_array_append_new(notes, json_string("Only some commands have device times; totals marked ~ are "
                                                 "extrapolated from them."));
    if (profile->timing == TIMING_NONE && profile->spending.launches)
        json_array_append_new(
            notes, json_string("There are no device times: the mode was host, no timed command ended, "
                               "or the driver gives none. Findings rest on host times."));
    return notes;
}
