#include "trace/provider/stack.h"

#include "base/process.h"
#include "trace/events.h"
#include "trace/provider/guard.h"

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
#define KNOWN_STACKS 64
#define LARGEST_FRAME (1 << 20)

/* Where a return address lies in the stack. */
struct slot {
    const uintptr_t *place;
    uintptr_t address;
};

/* Unwinding takes microseconds. But a thread that is at the same depth, and has the same return addresses in
 * the same places, has the same stack. Each is known for a second at most, as a library may be replaced. */
static struct known {
    uint32_t second;
    unsigned count;
    char *text;
    struct slot slots[MOST_FRAMES];
} known[KNOWN_STACKS];
/* Apart, so that a search touches little memory. NULL for a stack that cannot be recognised. */
static const void *depths[KNOWN_STACKS];

struct walk {
    uintptr_t addresses[MOST_FRAMES];
    const uintptr_t *places[MOST_FRAMES];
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

UNSANITIZED static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *data)
{
    struct walk *walk = data;
    uintptr_t address = _Unwind_GetIP(context);
    if (!walk->reached_first)
        walk->reached_first = address == walk->addresses[0];
    else if (address)
        walk->addresses[walk->count++] = address;
    /* That is where x86 keeps it. Elsewhere the stack is not remembered. */
    const uintptr_t *place = (const uintptr_t *)_Unwind_GetCFA(context) - 1;
    if (walk->reached_first && address && *place == address)
        walk->places[walk->count - 1] = place;
    walk->skipped += !walk->reached_first;
    return walk->count < MOST_FRAMES && walk->skipped < MOST_SKIPPED ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void unwind(void *walk)
{
    _Unwind_Backtrace(take_frame, walk);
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

static char *describe(struct walk *walk)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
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
    return text;
}

/* From the inside out, so that each place is read only once the frame that it belongs to is known to be
 * there. */
UNSANITIZED static bool is_present(const struct known *stack)
{
    for (unsigned i = 0; i < stack->count; i++) {
        if (*stack->slots[i].place != stack->slots[i].address)
            return false;
    }
    return true;
}

static struct known *learn(uintptr_t first, const void *depth, uint32_t second)
{
    static unsigned learnt;
    static struct walk walk;
    memset(&walk, 0, sizeof walk);
    walk.addresses[walk.count++] = first;
    /* A fiber's first frame may have no end mark. The frames up to there are good. */
    bool ended = guard_run(unwind, &walk);
    struct known *stack = &known[learnt++ % KNOWN_STACKS];
    free(stack->text);
    stack->text = describe(&walk);
    stack->second = second;
    stack->count = walk.count;
    bool in_order = ended;
    for (unsigned i = 0; i < walk.count; i++) {
        stack->slots[i] = (struct slot){walk.places[i], walk.addresses[i]};
        /* A place may be unknown, or on another stack after a signal's frame. */
        uintptr_t size = (uintptr_t)walk.places[i] - (uintptr_t)(i ? walk.places[i - 1] : depth);
        in_order &= size < LARGEST_FRAME;
    }
    depths[stack - known] = in_order ? depth : NULL;
    return stack;
}

char *stack_describe(uintptr_t first, uint64_t now)
{
    const void *depth = __builtin_frame_address(0);
    const struct known *found = NULL;
    guard_take();
    for (const struct known *stack = known; !found && stack < known + KNOWN_STACKS; stack++) {
        if (depths[stack - known] == depth && stack->second == trace_second(now) &&
            stack->slots[0].address == first && is_present(stack))
            found = stack;
    }
    found = found ?: learn(first, depth, trace_second(now));
    char *text = found->text ? strdup(found->text) : NULL;
    guard_drop();
    return text;
}
