#include "base/settings.h"
#include "tools/commands/commands.h"
#include "tools/common/cli.h"

#include <stdio.h>
#include <stdlib.h>

static json_t *describe(const struct setting *setting, struct span value)
{
    return json_pack("{s:o, s:b, s:s?, s:s, s:s}", "value", cli_json_text(value), "set",
                     settings_given(setting).data != NULL, "default", setting->fallback, "takes",
                     settings_expected(setting), "help", setting->help);
}

int command_config(int argc, char **argv)
{
    bool json = cli_parse_json_only(
        "Show the settings in force. Those from the environment are marked with *.\v"
        "The exit status is 1 if a setting has a wrong value or a misspelt name. The JSON also says "
        "what each setting does.",
        argc, argv);
    json_t *all = json ? json_object() : NULL;
    for (const struct setting *setting = settings_table; setting->name; setting++) {
        struct buffer value = {0};
        settings_show(setting, &value);
        if (json) {
            json_object_set_new(all, setting->name, describe(setting, buffer_span(&value)));
        } else {
            printf("%c %-23s ", settings_given(setting).data ? '*' : ' ', setting->name);
            cli_print_text(value.size ? buffer_span(&value) : span_of_text("(unset)"));
            putchar('\n');
        }
        buffer_free(&value);
    }
    if (json)
        cli_print_json(all);
    return commands_wrong_settings ? EXIT_FAILURE : EXIT_SUCCESS;
}
