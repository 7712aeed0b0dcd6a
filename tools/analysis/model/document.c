#include "tools/analysis/model/document.h"

#include <glib.h>
#include <math.h>
#include <string.h>

const char *document_timing_name(enum timing timing)
{
    static const char *const names[] = {
        [TIMING_NONE] = "none", [TIMING_SAMPLED] = "sampled", [TIMING_FULL] = "full"};
    return names[timing];
}

enum timing document_timing(const json_t *report)
{
    enum timing timing = TIMING_FULL;
    while (timing > TIMING_NONE &&
           strcmp(document_text(report, "device_timing"), document_timing_name(timing)) != 0)
        timing--;
    return timing;
}

json_t *document_integer(double value)
{
    return json_integer(llround(fmax(-0x1p62, fmin(value, 0x1p62))));
}

json_t *document_get(const json_t *object, const char *path)
{
    size_t length = strcspn(path, ".");
    g_autofree char *key = g_strndup(path, length);
    json_t *value = json_object_get(object, key);
    if (path[length])
        return document_get(value, path + length + 1);
    return json_is_null(value) ? NULL : value;
}

double document_number(const json_t *object, const char *path)
{
    return json_number_value(document_get(object, path));
}

const char *document_text(const json_t *object, const char *path)
{
    return json_string_value(document_get(object, path)) ?: "";
}

struct cli_text document_duration(const json_t *object, const char *path)
{
    return document_get(object, path) ? cli_duration(document_number(object, path)) : (struct cli_text){"-"};
}

struct cli_text document_count(const json_t *object, const char *path)
{
    struct cli_text out = {"-"};
    if (document_get(object, path))
        snprintf(out.text, sizeof out.text, "%.0f", document_number(object, path));
    return out;
}

struct cli_text document_size(const json_t *object, const char *path)
{
    return cli_size((uint64_t)fmax(document_number(object, path), 0));
}
