#include "driver/linker.h"

#include "base/files.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_SEGMENTS 32
#define MAX_DYNAMIC_SIZE (64 << 10)
#define MAX_INDEX_SIZE (16 << 20)

/* The layout of the index that ldconfig writes. Its strings are counted from the start of the header. */
#define INDEX_MAGIC "glibc-ld.so.cache1.1"
struct index_header {
    char magic[sizeof INDEX_MAGIC - 1];
    uint32_t count, other[6];
};
struct index_item {
    uint32_t flags, name, path, other[3];
};

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

/* The dynamic linker passes over libraries for other processors, such as the 32-bit twin of a driver. */
static bool read_header(int fd, ElfW(Ehdr) * header)
{
    return pread(fd, header, sizeof *header, 0) == sizeof *header &&
           memcmp(header->e_ident, __ehdr_start.e_ident, EI_DATA + 1) == 0 &&
           header->e_machine == __ehdr_start.e_machine;
}

bool linker_find_build_id(struct span notes, size_t alignment, struct digest *digest)
{
    alignment = alignment == 8 ? 8 : 4;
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

static bool read_build_id(int fd, const ElfW(Phdr) * segment, struct digest *digest)
{
    char notes[512];
    size_t size = segment->p_filesz < sizeof notes ? segment->p_filesz : sizeof notes;
    return pread(fd, notes, size, (off_t)segment->p_offset) == (ssize_t)size &&
           linker_find_build_id(span_of(notes, size), segment->p_align, digest);
}

static off_t offset_of(ElfW(Addr) address, const ElfW(Phdr) * segments, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (segments[i].p_type == PT_LOAD && address - segments[i].p_vaddr < segments[i].p_filesz)
            return (off_t)(address - segments[i].p_vaddr + segments[i].p_offset);
    }
    return 0;
}

static void add_folders(struct buffer *out, const char *list, const char *library)
{
    const char *slash = strrchr(library, '/');
    for (struct span rest = span_of_text(list), folder; span_split(&rest, ":", &folder);) {
        size_t origin = span_starts_with(folder, "$ORIGIN")     ? strlen("$ORIGIN")
                        : span_starts_with(folder, "${ORIGIN}") ? strlen("${ORIGIN}")
                                                                : 0;
        buffer_printf(out, "%.*s%.*s:", origin && slash ? (int)(slash - library) : 0, library,
                      (int)(folder.size - origin), folder.data + origin);
    }
}

static bool read_links(int fd, const char *path, const ElfW(Phdr) * dynamic, const ElfW(Phdr) * segments,
                       size_t segment_count, struct linker_library *library)
{
    FILES_PATH(text);
    ElfW(Dyn) *items = text && dynamic->p_filesz <= MAX_DYNAMIC_SIZE ? malloc(dynamic->p_filesz + 1) : NULL;
    if (!items)
        return false;
    ssize_t size = pread(fd, items, dynamic->p_filesz, (off_t)dynamic->p_offset);
    size_t count = 0;
    off_t strings = 0;
    library->folders_first = true;
    for (; size >= (ssize_t)((count + 1) * sizeof *items) && items[count].d_tag != DT_NULL; count++) {
        if (items[count].d_tag == DT_STRTAB)
            strings = offset_of(items[count].d_un.d_ptr, segments, segment_count);
        library->folders_first &= items[count].d_tag != DT_RUNPATH;
    }
    for (size_t i = 0; i < count; i++) {
        bool is_name = items[i].d_tag == DT_NEEDED;
        if (!is_name && items[i].d_tag != (library->folders_first ? DT_RPATH : DT_RUNPATH))
            continue;
        size = pread(fd, text, is_name ? NAME_MAX : PATH_MAX - 1, strings + (off_t)items[i].d_un.d_val);
        text[size > 0 ? size : 0] = '\0';
        if (is_name)
            buffer_printf(&library->needed, "%s ", text);
        else
            add_folders(&library->folders, text, path);
    }
    free(items);
    return !library->needed.failed && !library->folders.failed;
}

bool linker_read(int fd, const char *path, struct linker_library *library)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segments[MAX_SEGMENTS];
    *library = (struct linker_library){0};
    ssize_t size = read_header(fd, &header) ? pread(fd, segments, sizeof segments, (off_t)header.e_phoff) : 0;
    size_t count = 0;
    while (size >= (ssize_t)((count + 1) * sizeof *segments) && count < header.e_phnum)
        count++;
    for (size_t i = 0; i < count; i++) {
        if (segments[i].p_type == PT_NOTE && !library->has_build_id)
            library->has_build_id = read_build_id(fd, &segments[i], &library->build_id);
        if (segments[i].p_type == PT_DYNAMIC && !read_links(fd, path, &segments[i], segments, count, library))
            return false;
    }
    return true;
}

void linker_free(struct linker_library *library)
{
    buffer_free(&library->needed);
    buffer_free(&library->folders);
}

static bool is_loadable(const char *path)
{
    struct stat status;
    ElfW(Ehdr) header;
    int fd = files_open(path, O_RDONLY, 0, &status);
    bool loadable = fd >= 0 && read_header(fd, &header);
    if (fd >= 0)
        close(fd);
    return loadable;
}

/* NULL if it is not loaded. Close it afterwards. */
static void *open_loaded(const char *name)
{
    void *handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    /* The application's next dlerror must not report this. */
    if (!handle)
        dlerror();
    return handle;
}

static bool find_loaded(const char *name, char *path)
{
    struct link_map *library;
    void *handle = open_loaded(name);
    bool found =
        handle && dlinfo(handle, RTLD_DI_LINKMAP, &library) == 0 && files_path(path, "%s", library->l_name);
    if (handle)
        dlclose(handle);
    return found;
}

static bool find_in(struct span folders, const char *name, char *path)
{
    for (struct span folder; span_split(&folders, ":", &folder);) {
        if (files_path(path, "%.*s/%s", (int)folder.size, folder.data, name) && is_loadable(path))
            return true;
    }
    return false;
}

static bool find_in_index(const char *name, char *path)
{
    struct buffer file = {0};
    struct index_header header = {0};
    struct index_item item;
    const char *start = files_read("/etc/ld.so.cache", MAX_INDEX_SIZE, &file)
                            ? memmem(file.data, file.size, INDEX_MAGIC, sizeof header.magic)
                            : NULL;
    size_t size = start ? file.size - (size_t)(start - file.data) : 0;
    if (size >= sizeof header)
        memcpy(&header, start, sizeof header);
    bool found = false;
    for (size_t at = sizeof header; !found && header.count-- && at + sizeof item <= size; at += sizeof item) {
        memcpy(&item, start + at, sizeof item);
        found = item.name < size && item.path < size && strcmp(start + item.name, name) == 0 &&
                files_path(path, "%s", start + item.path) && is_loadable(path);
    }
    buffer_free(&file);
    return found;
}

/* The dynamic linker lists the folders that it searches for the driver: the driver's own, those that
 * LD_LIBRARY_PATH named when the process began, and the system's. It does not say where the system's begin,
 * but the C library lies in the first of them. Returns the size of the part before that. */
static size_t list_folders(const char *driver, struct buffer *out)
{
    FILES_PATH(libc);
    Dl_serinfo sizes, *list = NULL;
    void *handle = find_loaded("libc.so.6", libc) ? open_loaded(driver) : NULL;
    if (handle && dlinfo(handle, RTLD_DI_SERINFOSIZE, &sizes) == 0)
        list = malloc(sizes.dls_size);
    size_t before_system = SIZE_MAX;
    if (list) {
        list->dls_size = sizes.dls_size;
        list->dls_cnt = sizes.dls_cnt;
    }
    size_t count = list && dlinfo(handle, RTLD_DI_SERINFO, list) == 0 ? list->dls_cnt : 0;
    for (size_t i = 0; i < count; i++) {
        const Dl_serpath *folder = list->dls_serpath + i;
        size_t length = strlen(folder->dls_name);
        if (strncmp(libc, folder->dls_name, length) == 0 && strcmp(libc + length, "/libc.so.6") == 0)
            before_system = out->size;
        buffer_printf(out, "%s:", folder->dls_name);
    }
    out->failed |= !count;
    free(list);
    if (handle)
        dlclose(handle);
    return before_system < out->size ? before_system : out->size;
}

bool linker_find(const char *driver, const struct linker_library *user, const char *name, char *path)
{
    if (find_loaded(name, path))
        return true;
    struct buffer folders = {0};
    size_t early = list_folders(driver, &folders);
    struct span own = user ? buffer_span(&user->folders) : span_of(NULL, 0);
    bool found =
        !folders.failed && ((user && user->folders_first && find_in(own, name, path)) ||
                            find_in(span_of(folders.data, early), name, path) || find_in(own, name, path) ||
                            find_in_index(name, path) ||
                            find_in(span_of(folders.data + early, folders.size - early), name, path));
    buffer_free(&folders);
    return found;
}
