#include "trace/provider/stack.h"

#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

#define MOST_FRAMES 48
/* Before `first`: our own frames, a loader's and other layers'. */
#define MOST_SKIPPED 32
#define REGIONS 4096
#define REGION_BITS 20

struct walk {
    uintptr_t addresses[MOST_FRAMES];
    /* Of the frames' objects, whose names and headers stay valid since their code is running. */
    struct object {
        const char *name;
        uintptr_t base;
        const ElfW(Nhdr) * build_id;
    } objects[MOST_FRAMES];
    unsigned count;
    /* A bit for each MiB that has a frame, modulo 4 GiB, since a process may have hundreds of objects. */
    uint64_t regions[REGIONS / 64];
    unsigned skipped;
    bool reached_first;
};

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *data)
{
    struct walk *walk = data;
    uintptr_t address = _Unwind_GetIP(context);
    if (!walk->reached_first)
        walk->reached_first = address == walk->addresses[0];
    else if (address)
        walk->addresses[walk->count++] = address;
    walk->skipped += !walk->reached_first;
    return walk->count < MOST_FRAMES && walk->skipped < MOST_SKIPPED ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static const ElfW(Nhdr) * find_build_id(const struct dl_phdr_info *object)
{
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum;
         segment++) {
        uintptr_t at = object->dlpi_addr + segment->p_vaddr, end = at + segment->p_memsz,
                  pad = segment->p_align == 8 ? 7 : 3;
        while (segment->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) <= end) {
            const ElfW(Nhdr) *note = (const void *)at;
            at = (((at + sizeof *note + note->n_namesz + pad) & ~pad) + note->n_descsz + pad) & ~pad;
            if (at <= end && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
                strcmp((const char *)(note + 1), "GNU") == 0)
                return note;
        }
    }
    return NULL;
}

static bool may_hold_a_frame(const struct walk *walk, uintptr_t start, uintptr_t size)
{
    for (uintptr_t region = start >> REGION_BITS; region <= (start + size) >> REGION_BITS; region++) {
        if (walk->regions[region % REGIONS / 64] >> region % 64 & 1)
            return true;
    }
    return false;
}

static int match_object(struct dl_phdr_info *object, size_t size, void *data)
{
    struct walk *walk = data;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum;
         segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
            !may_hold_a_frame(walk, start, segment->p_memsz))
            continue;
        for (unsigned i = 0; i < walk->count; i++) {
            if (walk->addresses[i] - 1 - start < segment->p_memsz)
                walk->objects[i] =
                    (struct object){object->dlpi_name, object->dlpi_addr, find_build_id(object)};
        }
    }
    return 0;
}

static char program_path[PATH_MAX];

__attribute__((constructor)) static void find_program(void)
{
    if (!realpath("/proc/self/exe", program_path))
        *program_path = '\0';
}

static void write_object(FILE *out, const struct object *object)
{
    const ElfW(Nhdr) *note = object->build_id;
    fputs(note ? " " : " -", out);
    for (unsigned i = 0; note && i < 2 * note->n_descsz; i++) {
        unsigned byte = ((const unsigned char *)(note + 1))[sizeof "GNU" + i / 2];
        putc_unlocked("0123456789abcdef"[i % 2 ? byte % 16 : byte / 16], out);
    }
    const char *name = !object->name ? "" : *object->name ? object->name : program_path;
    char *absolute = *name && *name != '/' ? realpath(name, NULL) : NULL;
    name = absolute ? absolute : name;
    fprintf(out, " %.*s\n", (int)strcspn(name, "\n"), name);
    free(absolute);
}

char *stack_describe(uintptr_t first)
{
    char *text = NULL;
    size_t size;
    struct walk *walk = calloc(1, sizeof *walk);
    FILE *out = walk ? open_memstream(&text, &size) : NULL;
    if (out) {
        walk->addresses[walk->count++] = first;
        _Unwind_Backtrace(take_frame, walk);
        for (unsigned i = 0; i < walk->count; i++) {
            uintptr_t region = walk->addresses[i] >> REGION_BITS;
            walk->regions[region % REGIONS / 64] |= UINT64_C(1) << region % 64;
        }
        dl_iterate_phdr(match_object, walk);
        for (unsigned i = 0; i < walk->count; i++) {
            bool more = i + 1 < walk->count && walk->objects[i + 1].name == walk->objects[i].name;
            fprintf(out, "%" PRIxPTR "%s", walk->addresses[i] - walk->objects[i].base, more ? "," : "");
            if (!more)
                write_object(out, &walk->objects[i]);
        }
        fclose(out);
    }
    free(walk);
    return text;
}
