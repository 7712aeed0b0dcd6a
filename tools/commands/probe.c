#include "tools/selftest/probe.h"
#include "tools/commands/commands.h"
#include "tools/common/cli.h"
#include "tools/selftest/scenarios.h"

#include <stdlib.h>

/* clshim probe TRANSCRIPT [DEVICE FOLDER SCENARIO] lists the devices, or runs a scenario on one. */
int command_probe(int argc, char **argv)
{
    const struct scenario *scenario = argc == 5 ? scenarios_find(argv[4]) : NULL;
    if (!scenario && (argc != 2 || argv[1][0] != '/')) {
        cli_fail("only `clshim doctor --self-test` starts this");
        return EXIT_USAGE;
    }
    if (scenario)
        probe_run(argv[1], (unsigned)strtoul(argv[2], NULL, 10), argv[3], scenario->run);
    else
        probe_list_devices(argv[1]);
    return EXIT_SUCCESS;
}
