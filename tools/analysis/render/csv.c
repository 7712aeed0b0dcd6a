#include "tools/analysis/render/csv.h"

#include "tools/analysis/model/document.h"

#include <glib.h>

struct csv_table {
    const char *name;
    /* Paths into a row. Scripts rely on their order: add new ones at the end. */
    const char *columns;
};

#define DISTRIBUTION(key) " " key ".median_ns " key ".p99_ns " key ".total_ns"
#define COMMANDS                                                                                             \
    DISTRIBUTION("host") DISTRIBUTION("queue_delay") DISTRIBUTION("device") " failed timed estimated"

static const struct csv_table tables[] = {
    {"kernels", "name launches" COMMANDS " first.launches first.host_ns first.queue_delay_ns first.device_ns "
                "first.extra_ns arguments.set arguments.unchanged arguments.bytes arguments.total_ns created "
                "recycled create_ns shim_ns version"},
    {"transfers", "kind count" COMMANDS " bytes blocking version waiting_ns bytes_per_second"},
    {"waits", "kind count" DISTRIBUTION("host") " version"},
    {"processes",
     "host pid launches duration_ns calls.build_ns calls.create_ns calls.arguments_ns "
     "calls.launch_ns calls.transfer_ns calls.wait_ns calls.shim_ns device.busy_ns device.idle_ns "
     "version calls.memory_ns"},
    {"findings", "id at_stake_ns share message evidence remedy version tone"},
    {"sites", "kind function file line object offset calls total_ns bytes estimated version device_ns"},
    {"ranges", "name domain count launches median_ns total_ns version device_ns"},
    {"errors", "call status status_name count version"},
};

const struct csv_table *csv_find_table(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (g_ascii_strcasecmp(name, tables[i].name) == 0)
            return &tables[i];
    }
    return NULL;
}

static void print_text(const char *text)
{
    bool quoted = strpbrk(text, ",\"\r\n");
    if (quoted)
        putchar('"');
    /* A spreadsheet would run it as a formula. */
    if (*text && strchr("=+-@\t\r", *text))
        putchar('\'');
    for (; *text; text++) {
        if (*text == '"')
            putchar('"');
        putchar(*text);
    }
    if (quoted)
        putchar('"');
}

static void print_value(const json_t *value)
{
    if (json_is_string(value)) {
        print_text(json_string_value(value));
    } else if (json_is_array(value)) {
        g_autoptr(GString) lines = g_string_new(NULL);
        for (size_t i = 0; i < json_array_size(value); i++)
            g_string_append_printf(lines, "%s%s", i ? "\n" : "", json_string_value(json_array_get(value, i)));
        print_text(lines->str);
    } else if (value) {
        json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(4));
    }
}

void csv_print(const json_t *report, const struct csv_table *table)
{
    g_autofree char *heading = g_strdelimit(g_strdelimit(g_strdup(table->columns), ".", '_'), " ", ',');
    puts(heading);
    g_auto(GStrv) columns = g_strsplit(table->columns, " ", 0);
    const json_t *rows = document_get(report, table->name);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        for (char **column = columns; *column; column++) {
            print_value(
                document_get(strcmp(*column, "version") == 0 ? report : json_array_get(rows, i), *column));
            putchar(column[1] ? ',' : '\n');
        }
    }
}
