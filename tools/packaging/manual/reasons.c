/* Prints docs/reasons.md. */
#include "base/reasons.h"

#include <stdio.h>
#include <stdlib.h>

static void print_cell(const char *text)
{
    for (putchar(' '); *text; text++)
        printf(*text == '|' ? "\\%c" : "%c", *text);
    fputs(" |", stdout);
}

static void print_table(enum outcome outcome, const char *heading)
{
    bool started = false;
    for (enum reason reason = REASON_NONE + 1; reason < REASON_COUNT; reason++) {
        const struct reason_row *row = reason_row(reason);
        if (row->outcome != outcome)
            continue;
        if (!started)
            printf("\n## %s\n\n| reason | what happened | remedy |\n|---|---|---|\n", heading);
        started = true;
        printf("| `%s` |", row->name);
        print_cell(row->explanation);
        print_cell(row->remedy);
        putchar('\n');
    }
}

int main(void)
{
    static const char *const headings[OUTCOME_COUNT] = {
        [OUTCOME_MISS] = "Misses\n\nThe driver compiles, and the result is stored for the next time.",
        [OUTCOME_BYPASS] =
            "Bypasses\n\nThe driver compiles, and nothing is stored. The application runs as it would alone.",
        [OUTCOME_HIT] = "Hits\n\nThe entry was loaded.",
        [OUTCOME_ERROR] = "Errors\n\nThe build failed."};
    puts("<!-- Made from interpose/base/reasons.def by `make docs`. Edit that file, not this one. -->\n"
         "# Reasons\n\n"
         "A build that is not a hit has a reason. The log, `clshim explain`, `clshim stats` and `clshim "
         "report`\n"
         "all use these names. Where a row has no remedy, there is nothing to do.");
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        print_table(outcome, headings[outcome]);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
