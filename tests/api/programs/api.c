/* Runs one scenario and prints all that it can observe, which must be the same with and without the shim:
 *
 *     export TEST_PLATFORM=NVIDIA
 *     build/tests/api checksums -cl-mad-enable > alone
 *     build/clshim run build/tests/api checksums -cl-mad-enable | diff alone -
 *
 * Without arguments it lists the scenarios. */
#include "tests/api/programs/api/scenario.h"

static const struct scenario *const groups[] = {build_scenarios,     link_scenarios,     query_scenarios,
                                                input_scenarios,     pool_scenarios,     lifetime_scenarios,
                                                extension_scenarios, checksum_scenarios, hazard_scenarios};

struct app app;
char **scenario_arguments;

int main(int argc, char **argv)
{
    /* A kernel's printf writes to the descriptor itself, and a crash must not take the last lines along. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        for (const struct scenario *scenario = groups[i]; scenario->name; scenario++) {
            if (argc == 1) {
                puts(scenario->name);
            } else if (strcmp(argv[1], scenario->name) == 0) {
                scenario_arguments = argv + 2;
                app = app_open(0);
                observe_name(app.context, "the context");
                observe_name(app.device, "the device");
                scenario->run();
                app_close(&app);
                return 0;
            }
        }
    }
    if (argc > 1)
        fprintf(stderr, "no scenario '%s'\n", argv[1]);
    return argc > 1 ? 2 : 0;
}
