/* Stands in for the reader of traces in a build without libbabeltrace2. */
#include "tools/analysis/read/ctf.h"
#include "tools/common/cli.h"

bool ctf_start(void)
{
    cli_fail("this clshim was built without babeltrace2, so it cannot read traces; use the archive, or "
             "install that library and build again");
    return false;
}

char *ctf_identity(const char *folder)
{
    g_assert_not_reached();
}

char *ctf_read(const GPtrArray *folders, ctf_visitor *visit, void *context, struct ctf_tally *tally)
{
    g_assert_not_reached();
}
