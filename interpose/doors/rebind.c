#include "doors/rebind.h"

#include "base/process.h"
#include "driver/calls.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct census {
    size_t objects;
    uint64_t loads;
    uint64_t unloads;
};

struct pass {
    const struct rebinding *list;
    size_t count;
    bool initials[UCHAR_MAX + 1]; /* of the names in the list */
    struct census census;
    size_t first_object;
    size_t object;
};

static const ElfW(Phdr) * segment_at(const struct dl_phdr_info *object, ElfW(Word) type, uintptr_t address)
{
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum;
         segment++) {
        if (segment->p_type == type &&
            (!address || address - (object->dlpi_addr + segment->p_vaddr) < segment->p_memsz))
            return segment;
    }
    return NULL;
}

static uintptr_t dynamic_value(const struct dl_phdr_info *object, ElfW(Sxword) tag)
{
    const ElfW(Phdr) *segment = segment_at(object, PT_DYNAMIC, 0);
    const ElfW(Dyn) *entry = segment ? (const void *)(object->dlpi_addr + segment->p_vaddr) : NULL;
    while (entry && entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry && entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The linker has added the object's address already, unless the section is read-only. */
static const void *dynamic_table(const struct dl_phdr_info *object, ElfW(Sxword) tag)
{
    uintptr_t value = dynamic_value(object, tag);
    return (const void *)(value && value < object->dlpi_addr ? value + object->dlpi_addr : value);
}

/* After loading, the linker makes each page read-only whose end lies in the object's RELRO segment. */
static void write_slot(const struct dl_phdr_info *object, void **slot, void *function)
{
    uintptr_t size = (uintptr_t)getpagesize(), page = (uintptr_t)slot & ~(size - 1);
    bool sealed = segment_at(object, PT_GNU_RELRO, page + size - 1);
    if (sealed && mprotect((void *)page, size, PROT_READ | PROT_WRITE) != 0)
        return;
    __atomic_store_n(slot, function, __ATOMIC_RELEASE);
    if (sealed)
        mprotect((void *)page, size, PROT_READ);
}

UNSANITIZED static void rebind_table(const struct pass *pass, const struct dl_phdr_info *object, bool lazy)
{
    const ElfW(Rela) *table = dynamic_table(object, lazy ? DT_JMPREL : DT_RELA);
    const ElfW(Sym) *symbols = dynamic_table(object, DT_SYMTAB);
    const char *names = dynamic_table(object, DT_STRTAB);
    size_t count = table ? dynamic_value(object, lazy ? DT_PLTRELSZ : DT_RELASZ) / sizeof *table : 0;
    /* Those without a symbol come first, and are most. */
    for (size_t i = lazy ? 0 : dynamic_value(object, DT_RELACOUNT); i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
        const char *name = names + symbol->st_name;
        if (symbol->st_shndx != SHN_UNDEF || !pass->initials[(unsigned char)*name])
            continue;
        const struct rebinding *row = pass->list;
        while (row < pass->list + pass->count && strcmp(row->name, name) != 0)
            row++;
        void **slot = (void **)(object->dlpi_addr + table[i].r_offset);
        const ElfW(Phdr) *segment = segment_at(object, PT_LOAD, (uintptr_t)slot);
        if (row == pass->list + pass->count || !row->from || !segment || !(segment->p_flags & PF_W))
            continue;
        /* Until its first call, a lazy slot points back into its own object. */
        if (*slot == row->from || (lazy && *slot && segment_at(object, PT_LOAD, (uintptr_t)*slot)))
            write_slot(object, slot, row->to);
    }
}

static int rebind_object(struct dl_phdr_info *object, size_t size, void *context)
{
    struct pass *pass = context;
    if (object->dlpi_subs != pass->census.unloads || pass->object == pass->census.objects)
        return 1;
    if (pass->object++ >= pass->first_object && !segment_at(object, PT_LOAD, (uintptr_t)rebind_object)) {
        rebind_table(pass, object, false);
        rebind_table(pass, object, true);
    }
    return 0;
}

static int count_object(struct dl_phdr_info *object, size_t size, void *context)
{
    struct census *census = context;
    *census = (struct census){census->objects + 1, object->dlpi_adds, object->dlpi_subs};
    return 0;
}

static int read_loads(struct dl_phdr_info *object, size_t size, void *loads)
{
    *(uint64_t *)loads = object->dlpi_adds;
    return 1;
}

uint64_t rebind_loads(void)
{
    uint64_t loads = 0;
    dl_iterate_phdr(read_loads, &loads);
    return loads;
}

uint64_t rebind(const struct rebinding *list, size_t count, uint64_t since)
{
    KEEP_ERRNO;
    for (;;) {
        struct pass pass = {.list = list, .count = count};
        for (size_t i = 0; i < count; i++)
            pass.initials[(unsigned char)*list[i].name] = true;
        dl_iterate_phdr(count_object, &pass.census);
        /* New objects are the last in the list. */
        uint64_t added = pass.census.loads - since;
        pass.first_object = added < pass.census.objects ? pass.census.objects - added : 0;
        /* This waits for another thread's dlopen, whose objects are listed before their tables are filled. */
        dladdr(list, &(Dl_info){0});
        dl_iterate_phdr(rebind_object, &pass);
        if (pass.object == pass.census.objects)
            return pass.census.loads;
    }
}

void *rebind_global(const char *name)
{
    void *function = calls_lookup(RTLD_DEFAULT, name);
    Dl_info info;
    const ElfW(Sym) *symbol = NULL;
    /* A program that is not position-independent has a stub for each function whose address it takes. */
    bool stub = function && dladdr1(function, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
                symbol->st_shndx == SHN_UNDEF;
    return stub ? calls_lookup(RTLD_NEXT, name) : function;
}
