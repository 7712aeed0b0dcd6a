#include "driver/libraries.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "base/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#define MAX_LIBRARIES 64
#define MAX_SEGMENTS 32

static const char runtime_words[] =
    "libc.so libm.so libdl.so librt.so libpthread.so libstdc++.so libgcc_s.so "
    "ld-linux san.so libclang_rt";

static bool find_build_id(struct span notes, size_t alignment, struct digest *digest)
{
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= notes.size;) {
        ElfW(Nhdr) note;
        memcpy(&note, notes.data + at, sizeof note);
        size_t name = at + sizeof note, value = (name + note.n_namesz + alignment - 1) & -alignment;
        if (value + note.n_descsz > notes.size)
            return false;
        if (note.n_type == NT_GNU_BUILD_ID &&
            span_equal(span_of(notes.data + name, note.n_namesz), span_of("GNU", 4))) {
            *digest = digest_of(span_of(notes.data + value, note.n_descsz));
            return true;
        }
        at = (value + note.n_descsz + alignment - 1) & -alignment;
    }
    return false;
}

static bool read_build_id(int fd, struct digest *digest)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segments[MAX_SEGMENTS];
    if (pread(fd, &header, sizeof header, 0) != sizeof header || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    ssize_t size = pread(fd, segments, sizeof segments, (off_t)header.e_phoff);
    for (ssize_t i = 0; i < header.e_phnum && i < size / (ssize_t)sizeof *segments; i++) {
        char notes[512];
        size_t wanted = segments[i].p_filesz < sizeof notes ? segments[i].p_filesz : sizeof notes;
        if (segments[i].p_type == PT_NOTE &&
            pread(fd, notes, wanted, (off_t)segments[i].p_offset) == (ssize_t)wanted &&
            find_build_id(span_of(notes, wanted), segments[i].p_align == 8 ? 8 : 4, digest))
            return true;
    }
    return false;
}

static bool add_file(const char *path, libraries_hasher *hash, struct digest *digest)
{
    struct stat status;
    struct digest own;
    int fd = files_open(path, O_RDONLY, 0, &status);
    /* After an upgrade under a running process, the file is no longer the code that compiles. A time in the
     * future is a clock that is wrong, not an upgrade. */
    uint64_t changed = fd >= 0 ? clock_from_timespec(status.st_ctim) : 0;
    bool replaced = changed > process_start_time() && changed <= clock_wall();
    bool known = fd >= 0 && !replaced && (read_build_id(fd, &own) || hash(fd, &status, &own));
    if (known)
        *digest = digest_pair(*digest, own);
    else
        log_note("driver: %s %s", path, replaced ? "changed while this process ran" : "cannot be read");
    if (fd >= 0)
        close(fd);
    return known;
}

static bool has_word(const char *name, const char *words)
{
    for (struct span rest = span_of_text(words), word; span_split(&rest, " ", &word);) {
        if (memmem(name, strlen(name), word.data, word.size))
            return true;
    }
    return false;
}

static const char *string_table(const struct link_map *library)
{
    const ElfW(Dyn) *item = library->l_ld;
    while (item->d_tag != DT_STRTAB)
        item++;
    /* The dynamic linker relocates this address unless the section is read-only. */
    return (const char *)(item->d_un.d_ptr + (item->d_un.d_ptr < library->l_addr ? library->l_addr : 0));
}

static struct link_map *loaded_as(const char *name)
{
    struct link_map *library = NULL;
    void *handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &library) != 0)
        dlerror();
    if (handle)
        dlclose(handle);
    return library;
}

/* Follows the driver's own links, so that what else the application has loaded does not matter. */
static bool add_linked(struct link_map *driver, const struct quirks *quirks, libraries_hasher *hash,
                       struct digest *digest)
{
    struct link_map *found[MAX_LIBRARIES] = {driver};
    size_t count = 1;
    for (size_t i = 0; i < count; i++) {
        if (!add_file(found[i]->l_name, hash, digest))
            return false;
        for (const ElfW(Dyn) *item = found[i]->l_ld; item->d_tag != DT_NULL; item++) {
            const char *name = item->d_tag == DT_NEEDED ? string_table(found[i]) + item->d_un.d_val : NULL;
            if (!name || has_word(name, runtime_words) ||
                (quirks->compiler_words && !has_word(name, quirks->compiler_words)))
                continue;
            struct link_map *library = loaded_as(name);
            size_t seen = 0;
            while (seen < count && found[seen] != library)
                seen++;
            if (!library || seen == MAX_LIBRARIES)
                return false;
            found[seen] = library;
            count += seen == count;
        }
    }
    return true;
}

static bool add_companions(const char *driver, const struct quirks *quirks, libraries_hasher *hash,
                           struct digest *digest)
{
    static const char *const places[] = {"%.*s/%.*s", "%.*s/../%.*s"};
    const char *slash = strrchr(driver, '/');
    for (struct span rest = span_of_text(quirks->companions), name; slash && span_split(&rest, " ", &name);) {
        for (size_t i = 0; i < COUNT_OF(places); i++) {
            FILES_PATH(path);
            if (!files_path(path, places[i], (int)(slash - driver), driver, (int)name.size, name.data) ||
                access(path, F_OK) != 0)
                continue;
            if (!add_file(path, hash, digest))
                return false;
            break;
        }
    }
    return true;
}

bool libraries_identify(const void *address, const struct quirks *quirks, libraries_hasher *hash,
                        struct digest *digest, const char **path)
{
    Dl_info info;
    struct link_map *driver;
    if (!dladdr1(address, &info, (void **)&driver, RTLD_DL_LINKMAP))
        return false;
    *digest = (struct digest){{0}};
    *path = driver->l_name;
    return add_linked(driver, quirks, hash, digest) && add_companions(*path, quirks, hash, digest);
}
