#include "tools/analysis/model/document.h"

#include <math.h>
#include <string.h>

json_t *document_integer(double value)
{
    return json_integer(llround(fmax(-0x1p62, fmin(value, 0x1p62))));
}

json_t *document_get(const json_t *object, const char *path)
{
    size_t length = strcspn(path, ".");
    json_t *value = json_object_getn(object, path, length);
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
