#include "tools/selftest/transcript.h"

#include <glib.h>
#include <string.h>

struct transcript {
    GStringChunk *texts;
    GArray *steps;
    bool complete;
};

struct transcript *transcript_read(const char *path, const char *ending)
{
    struct transcript *transcript = g_new(struct transcript, 1);
    *transcript = (struct transcript){.texts = g_string_chunk_new(4096),
                                      .steps = g_array_new(false, false, sizeof(struct step))};
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    char *rest = g_string_chunk_insert(transcript->texts, text && *text ? text : "starting");
    const char *last_answer = g_string_chunk_insert(transcript->texts, ending ? ending : "exit status 0");
    while (rest) {
        char *answer = strsep(&rest, "\n"), *name = strsep(&answer, "\t");
        struct step step = {*name ? name : "between two steps", answer ? answer : last_answer};
        g_array_append_val(transcript->steps, step);
        transcript->complete = !ending && strcmp(name, TRANSCRIPT_LAST_STEP) == 0;
    }
    return transcript;
}

void transcript_free(struct transcript *transcript)
{
    g_string_chunk_free(transcript->texts);
    g_array_unref(transcript->steps);
    g_free(transcript);
}

size_t transcript_length(const struct transcript *transcript)
{
    return transcript->steps->len;
}

struct step transcript_step(const struct transcript *transcript, size_t place)
{
    return g_array_index(transcript->steps, struct step, MIN(place, transcript->steps->len - 1));
}

bool transcript_is_complete(const struct transcript *transcript)
{
    return transcript->complete;
}

bool transcript_agrees(const struct transcript *a, const struct transcript *b, size_t place)
{
    struct step first = transcript_step(a, place), second = transcript_step(b, place);
    return strcmp(first.name, second.name) == 0 && strcmp(first.answer, second.answer) == 0;
}
