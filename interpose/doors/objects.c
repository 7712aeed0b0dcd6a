#include "doors/objects.h"

#include "base/settings.h"

#include <dlfcn.h>
#include <string.h>

struct link_map *objects_at(const void *address)
{
    Dl_info info;
    struct link_map *object = NULL;
    return address && dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP) ? object : NULL;
}

void *objects_open_loaded(const char *name, int flags)
{
    void *library = dlopen(*name ? name : NULL, RTLD_LAZY | RTLD_NOLOAD | flags);
    if (!library)
        dlerror();
    return library;
}

bool objects_is_before_us(const void *address)
{
    const struct link_map *own = objects_at(objects_at), *object = objects_at(address);
    for (object = object ? object->l_next : NULL; object && object != own;)
        object = object->l_next;
    return object != NULL;
}

bool objects_we_are_preloaded(void)
{
    const struct link_map *object = objects_at(objects_at);
    while (object && !strstr(object->l_name, "/libc.so.") && !strstr(object->l_name, "/libc-2."))
        object = object->l_next;
    return object != NULL;
}

/* Asked for a library's own name, the linker gives the first that it has loaded, so all copies agree. */
static bool is_second_copy(void)
{
    struct link_map *first = NULL;
    void *library = objects_open_loaded("libclshim.so", 0);
    if (!library)
        return false;
    dlinfo(library, RTLD_DI_LINKMAP, &first);
    dlclose(library);
    return first != objects_at(objects_at);
}

bool objects_we_stand_aside(void)
{
    return settings_disabled() || is_second_copy();
}
