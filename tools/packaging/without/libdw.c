/* Stands in for the naming of call sites in a build without libdw: no file can be opened. */
#include "tools/analysis/model/symbols.h"

struct symbols *symbols_open(const char *path, const char *build_id)
{
    return NULL;
}

void symbols_close(struct symbols *symbols)
{
}

void symbols_find(struct symbols *symbols, uint64_t offset, GArray *found)
{
    g_assert_not_reached();
}
