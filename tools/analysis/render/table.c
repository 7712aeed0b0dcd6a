#include "tools/analysis/render/table.h"

#include "tools/common/cli.h"

#include <glib.h>

#define MOST_COLUMNS 16
/* A longer name gets a line of its own. */
#define WIDEST_NAME 76
#define GAP 2

struct table {
    /* Of arrays of cells. */
    GPtrArray *rows;
    int widths[MOST_COLUMNS];
    struct group {
        size_t first;
        size_t count;
        const char *title;
    } groups[MOST_COLUMNS];
    size_t group_count;
};

static int width_of(const char *text)
{
    int width = 0;
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
        width += *byte < ' ' || *byte == 0x7f ? (int)strlen("\\x00") : (*byte & 0xc0) != 0x80;
    return width;
}

static void add_cell(struct table *table, char *text)
{
    GPtrArray *row = table->rows->pdata[table->rows->len - 1];
    g_assert(row->len < MOST_COLUMNS);
    int width = width_of(text);
    if (row->len > 0 || width <= WIDEST_NAME)
        table->widths[row->len] = MAX(table->widths[row->len], width);
    g_ptr_array_add(row, text);
}

struct table *table_new(const char *headings)
{
    struct table *table = g_new0(struct table, 1);
    table->rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_auto(GStrv) cells = g_strsplit(headings, "\t", 0);
    table_row(table, cells[0]);
    for (char **cell = cells + 1; *cell; cell++)
        add_cell(table, g_strdup(*cell));
    return table;
}

void table_row(struct table *table, const char *name)
{
    g_ptr_array_add(table->rows, g_ptr_array_new_with_free_func(g_free));
    add_cell(table, g_strdup(name));
}

void table_cell(struct table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_cell(table, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void table_group(struct table *table, size_t first, size_t count, const char *title)
{
    table->groups[table->group_count++] = (struct group){first, count, title};
}

static void print_dashes(int count)
{
    while (count-- > 0)
        putchar('-');
}

static void print_groups(struct table *table)
{
    size_t column = 1;
    printf("%*s", table->widths[0], "");
    for (const struct group *group = table->groups; group < table->groups + table->group_count; group++) {
        for (; column < group->first; column++)
            printf("%*s", GAP + table->widths[column], "");
        int spare = -GAP - (int)strlen(group->title) - 2;
        for (; column < group->first + group->count; column++)
            spare += GAP + table->widths[column];
        table->widths[group->first] += MAX(-spare, 0);
        printf("%*s", GAP, "");
        print_dashes(spare / 2);
        printf(" %s ", group->title);
        print_dashes(spare - spare / 2);
    }
    putchar('\n');
}

static void print_row(const struct table *table, const GPtrArray *row)
{
    int padding = table->widths[0] - width_of(row->pdata[0]);
    cli_print_text(span_of_text(row->pdata[0]));
    if (padding < 0) {
        putchar('\n');
        padding = table->widths[0];
    }
    for (guint i = 1; i < row->len; i++, padding = 0) {
        printf("%*s", padding + GAP + table->widths[i] - width_of(row->pdata[i]), "");
        cli_print_text(span_of_text(row->pdata[i]));
    }
    putchar('\n');
}

void table_print(struct table *table)
{
    putchar('\n');
    if (table->group_count)
        print_groups(table);
    for (guint i = 0; i < table->rows->len; i++)
        print_row(table, table->rows->pdata[i]);
    g_ptr_array_unref(table->rows);
    g_free(table);
}
