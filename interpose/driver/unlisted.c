#include "driver/unlisted.h"

#include "base/clock.h"
#include "base/process.h"
#include "driver/linker.h"

#include <link.h>
#include <string.h>

/* Starting any program causes more page faults. The shim's own children share our memory and cause few. */
#define FAULTS_OF_A_PROGRAM 16

/* Libraries that compile nothing, and that are loaded in some runs and not in others. */
static const char bystanders[] =
    "*/libclshim* */liblttng-ust* */liburcu* */libnuma.* */libOpenCL* */libnss_* */gconv/* "
    "*/libgcc_s.* */libstdc++.* */libm.* */libc.* */libdl.* */librt.* */libpthread.* */ld-linux* "
    "*.cpython-* *.abi3.so";

struct walk {
    const struct libraries *files;
    bool after_driver;
    uint64_t sum;
};

static struct digest identify(const struct dl_phdr_info *library)
{
    struct digest digest;
    for (const ElfW(Phdr) *segment = library->dlpi_phdr; segment < library->dlpi_phdr + library->dlpi_phnum;
         segment++) {
        struct span notes = span_of((const void *)(library->dlpi_addr + segment->p_vaddr), segment->p_memsz);
        if (segment->p_type == PT_NOTE && linker_find_build_id(notes, segment->p_align, &digest))
            return digest;
    }
    /* Without a build ID the file stands for it, unless that may no longer be what was loaded. */
    struct stat status = {0};
    bool is_same = stat(library->dlpi_name, &status) == 0 && !libraries_was_replaced(&status);
    const uint64_t facts[] = {status.st_ino, (uint64_t)status.st_size, clock_from_timespec(status.st_ctim),
                              is_same ? 0 : process_start_time()};
    return digest_of(span_of(facts, sizeof facts));
}

static int add_library(struct dl_phdr_info *library, size_t size, void *context)
{
    struct walk *walk = context;
    bool counts = walk->after_driver;
    walk->after_driver = counts || strcmp(library->dlpi_name, walk->files->driver) == 0;
    for (size_t i = 0; counts && i < walk->files->count; i++)
        counts = strcmp(library->dlpi_name, walk->files->files[i].path) != 0;
    if (counts && !quirks_match_any(bystanders, span_of_text(library->dlpi_name))) {
        struct digest digest = identify(library);
        walk->sum += digest_short(&digest, sizeof digest);
    }
    return 0;
}

uint64_t unlisted_digest(const struct libraries *files)
{
    struct walk walk = {.files = files};
    dl_iterate_phdr(add_library, &walk);
    return walk.sum;
}

static int note_unloaded(struct dl_phdr_info *library, size_t size, void *count)
{
    *(uint64_t *)count = library->dlpi_subs;
    return 1;
}

struct unlisted_count unlisted_count(void)
{
    struct unlisted_count count = {.child_faults = process_page_faults(PROCESS_CHILDREN)};
    dl_iterate_phdr(note_unloaded, &count.unloaded);
    return count;
}

bool unlisted_came_and_went(struct unlisted_count since)
{
    struct unlisted_count now = unlisted_count();
    return now.unloaded != since.unloaded || now.child_faults < 0 || since.child_faults < 0 ||
           now.child_faults - since.child_faults >= FAULTS_OF_A_PROGRAM;
}
