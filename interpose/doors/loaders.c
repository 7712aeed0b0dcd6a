#include "doors/loaders.h"

#include "base/bytes.h"
#include "base/lock.h"
#include "doors/objects.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#define MAX_CALLERS 256
/* A library with a larger segment is a driver in the place of a loader. */
#define LOADER_MAX_SIZE ((size_t)4 << 20)

_Atomic(struct door *) loaders_common_door;

/* Plugins and Python modules, each with the loader in its own scope. */
static struct caller {
    uintptr_t start;
    uintptr_t size;
    struct door *door;
} callers[MAX_CALLERS];
static atomic_uint caller_count;
static struct lock lock;

/* Looks in an object and in what it links. */
static void *look_in(const char *object, const char *name)
{
    void *library = objects_open_loaded(object, 0);
    void *symbol = library ? calls_lookup(library, name) : NULL;
    if (library)
        dlclose(library);
    return symbol;
}

static bool defines(const struct link_map *object, const char *name)
{
    return objects_at(look_in(object->l_name, name)) == object;
}

void *loaders_find(const struct door *door, const char *name)
{
    KEEP_ERRNO;
    const struct link_map *owner = objects_at(door->next.clGetPlatformIDs);
    void *symbol = calls_lookup(RTLD_NEXT, name);
    return symbol || !owner ? symbol : look_in(owner->l_name, name);
}

void loaders_pin(const void *address)
{
    struct link_map *object = objects_at(address);
    void *library = object ? objects_open_loaded(object->l_name, RTLD_NODELETE) : NULL;
    if (library)
        dlclose(library);
}

/* `global` puts the symbols after ours first, as the dynamic linker would. `scope` may be NULL. */
static struct door *door_through(bool global, const char *scope)
{
    cl_icd_dispatch next = {0};
    bool complete = global && calls_load(&next, RTLD_NEXT);
    void *library = scope && !complete ? objects_open_loaded(scope, 0) : NULL;
    if (library) {
        complete = calls_load(&next, library);
        dlclose(library);
    }
    if (!complete)
        return NULL;
    loaders_pin(next.clGetPlatformIDs);
    return door_open(&next, DOOR_UNDECIDED);
}

/* A driver has the same names, and loaders look them up. On some boards the driver itself is libOpenCL.so. */
static bool is_loader(const struct link_map *object)
{
    return object && *object->l_name && defines(object, "clGetExtensionFunctionAddress") &&
           defines(object, "clGetPlatformIDs") &&
           (!defines(object, "clIcdGetPlatformIDsKHR") || strstr(object->l_name, "/libOpenCL.so"));
}

enum layers {
    OTHER_OBJECT, /* dl_iterate_phdr goes on */
    WITH_LAYERS,
    WITHOUT_LAYERS,
};

/* Not memmem, which a sanitizer would stop at the gaps that it puts between texts. */
UNSANITIZED static bool names_layers(const char *bytes, size_t size)
{
    static const char variable[] = "OPENCL_LAYERS";
    size_t matched = 0;
    for (size_t i = 0; i < size && matched < sizeof variable; i++)
        matched = bytes[i] == variable[matched] ? matched + 1 : bytes[i] == *variable;
    return matched == sizeof variable;
}

static int search_for_layers(struct dl_phdr_info *object, size_t size, void *owner)
{
    if (object->dlpi_name != ((const struct link_map *)owner)->l_name)
        return OTHER_OBJECT;
    /* Backwards, since texts lie behind the code. */
    for (int i = object->dlpi_phnum - 1; i >= 0; i--) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R &&
            segment->p_filesz < LOADER_MAX_SIZE &&
            names_layers((const char *)(object->dlpi_addr + segment->p_vaddr), segment->p_filesz))
            return WITH_LAYERS;
    }
    return WITHOUT_LAYERS;
}

bool loaders_has_layers(const void *function)
{
    static const void *_Atomic known;
    if (function == known)
        return true;
    struct link_map *owner = objects_at(function);
    if (!owner || dl_iterate_phdr(search_for_layers, owner) != WITH_LAYERS)
        return false;
    known = function;
    return true;
}

struct survey {
    uintptr_t address;
    struct caller caller;
    struct buffer names;
};

static int survey_object(struct dl_phdr_info *object, size_t size, void *context)
{
    struct survey *survey = context;
    buffer_add(&survey->names, object->dlpi_name, strlen(object->dlpi_name) + 1);
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && survey->address - start < segment->p_memsz)
            survey->caller = (struct caller){start, segment->p_memsz, NULL};
    }
    return 0;
}

/* After a tail call the return address is that of the caller's caller, which may know nothing of OpenCL. */
static struct door *any_door(struct span names)
{
    unsigned count = caller_count;
    struct door *door = count ? callers[count - 1].door : NULL;
    for (size_t at = 0; !door && at < names.size; at += strlen(names.data + at) + 1) {
        const struct link_map *owner = objects_at(look_in(names.data + at, "clGetPlatformIDs"));
        door = is_loader(owner) ? door_through(true, owner->l_name) : NULL;
    }
    return door ? door : door_at(0);
}

__attribute__((noinline)) static struct door *meet_caller(const void *address)
{
    KEEP_ERRNO;
    struct door *door = caller_count ? NULL : door_through(true, NULL);
    if (door) {
        loaders_common_door = door;
        return door;
    }
    /* Generated code lies in no object, and is remembered by its page. */
    struct survey survey = {(uintptr_t)address, {(uintptr_t)address & ~(uintptr_t)4095, 4096, NULL}, {0}};
    dl_iterate_phdr(survey_object, &survey);
    const struct link_map *object = objects_at(address);
    door = door_through(true, object ? object->l_name : NULL);
    survey.caller.door = door ? door : any_door(buffer_span(&survey.names));
    buffer_free(&survey.names);
    lock_take(&lock);
    if (survey.caller.door && caller_count < MAX_CALLERS) {
        callers[caller_count] = survey.caller;
        caller_count++;
    }
    lock_drop(&lock);
    return survey.caller.door;
}

struct door *loaders_door_of_caller(const void *address)
{
    struct door *common = loaders_common_door;
    if (common)
        return common;
    unsigned count = atomic_load_explicit(&caller_count, memory_order_acquire);
    for (unsigned i = 0; i < count; i++) {
        if ((uintptr_t)address - callers[i].start < callers[i].size)
            return callers[i].door;
    }
    return count == MAX_CALLERS ? callers[count - 1].door : meet_caller(address);
}

/* Our symbols have no default version, so dlsym passes over them. An interposer before us must reach them all
 * the same, or we would see only the calls that it does not wrap. */
static bool we_are_next(const void *caller, const char *name)
{
    const struct link_map *own = objects_at(&lock), *object = objects_at(caller);
    for (object = object ? object->l_next : NULL; object && object != own; object = object->l_next) {
        if (defines(object, name))
            return false;
    }
    return object != NULL;
}

static void *entrance_instead_of(void *symbol, int slot)
{
    for (unsigned i = 0; symbol && door_at(i); i++) {
        if (door_function(&door_at(i)->next, slot) == symbol)
            return door_function(&door_at(i)->entrance, slot);
    }
    const struct link_map *owner = objects_at(symbol);
    struct door *door = is_loader(owner) ? door_through(false, owner->l_name) : NULL;
    return door && door_function(&door->next, slot) == symbol ? door_function(&door->entrance, slot) : NULL;
}

void *loaders_substitute(void *library, const char *name, const void *caller)
{
    KEEP_ERRNO;
    int slot = door_slot_of(name);
    if (slot < 0 || objects_we_stand_aside())
        return NULL;
    if (library == RTLD_NEXT) {
        struct door *door = we_are_next(caller, name) ? door_through(true, NULL) : NULL;
        return door ? door_function(&door->entrance, slot) : NULL;
    }
    if (library != RTLD_DEFAULT)
        return entrance_instead_of(calls_lookup(library, name), slot);
    void *symbol = look_in("", name);
    const struct link_map *object = symbol ? NULL : objects_at(caller);
    return entrance_instead_of(object ? look_in(object->l_name, name) : symbol, slot);
}
