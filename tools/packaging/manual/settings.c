/* Prints the settings' part of clshim(7). */
#include "base/settings.h"

#include <stdio.h>
#include <stdlib.h>

static void print_roff(const char *text)
{
    for (fputs("\\&", stdout); *text; text++) {
        if (*text == '-')
            fputs("\\-", stdout);
        else if (*text == '\\')
            fputs("\\e", stdout);
        else if (*text == '~')
            fputs("\\(ti", stdout);
        else
            putchar(*text);
    }
}

int main(void)
{
    for (const struct setting *setting = settings_table; setting->name; setting++) {
        printf(".TP\n.B %s\n", setting->name);
        print_roff(setting->help);
        fputs("\n.br\nTakes ", stdout);
        print_roff(settings_expected(setting));
        fputs(". Default: ", stdout);
        print_roff(setting->fallback ? setting->fallback : "unset");
        puts(".");
    }
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
