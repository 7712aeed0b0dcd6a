#include "recipe/runs.h"
#include "store/folder.h"
#include "store/journal.h"
#include "tools/commands/commands.h"
#include "tools/common/catalog.h"
#include "tools/common/cli.h"
#include "tools/worker/scratch.h"

#include <stdlib.h>

int command_clear(int argc, char **argv)
{
    bool json = cli_parse_json_only(
        "Remove every entry, and forget what was learnt about drivers.\vThe counters stay; "
        "`clshim stats --zero` resets them. Files that are not clshim's stay too.",
        argc, argv);
    if (!catalog_check())
        return EXIT_FAILURE;
    folder_sweep("pending", 0);
    folder_sweep("drivers", 0);
    folder_sweep("setbacks", 0);
    folder_sweep("uploads", 0);
    folder_sweep("uploaded", 0);
    scratch_sweep();
    journal_clear();
    runs_clear();
    return catalog_print_pruned(usage_prune(0, UINT64_MAX), json);
}
