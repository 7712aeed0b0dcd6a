#include "tools/analysis/model/sites.h"

#include "base/bytes.h"

#include <inttypes.h>
#include <string.h>

/* How likely a frame is to be the line that the user can change. The first frame of the best merit wins. */
enum merit {
    MERIT_LOADER,
    MERIT_LIBRARY,
    MERIT_WITHOUT_LINE,
    MERIT_SCRIPT,
    MERIT_OWN_LINE,
};

struct frame {
    enum merit merit;
    struct site site;
};

struct sites {
    /* By "BUILD-ID PATH". The value is NULL for a file that is not the one that ran. */
    GHashTable *files;
    /* By "OFFSET BUILD-ID PATH". */
    GHashTable *frames;
    GHashTable *all;
    uint64_t changed_files;
};

static bool matches(const char *text, const char *const *patterns)
{
    while (text && *patterns && !g_pattern_match_simple(*patterns, text))
        patterns++;
    return text && *patterns;
}

static const char *const loaders[] = {"*/libOpenCL*.so*", "*/libclshim*.so", NULL};
static const char *const installed[] = {
    "/lib*/*",           "/usr/lib*/*",       "/usr/local/lib*/*", "*/site-packages/*",
    "*/dist-packages/*", "*/lib*/python3*/*", "<frozen *",         NULL};
/* Without lines, such a program's one call into its library says less than the library's own frame. */
static const char *const commands[] = {"/bin/*", "/usr/bin/*", NULL};
static const char *const bindings_files[] = {
    "/usr/include/*",    "/usr/local/include/*", "*/include/c++/*", "*/CL/*.hpp",
    "*/boost/compute/*", "*/.cargo/registry/*",  "/rustc/*",        NULL};
static const char *const bindings_functions[] = {"cl::*",  "int cl::*",  "void cl::*", "boost::compute::*",
                                                 "cl3::*", "opencl3::*", "ocl::*",     "ocl_core::*",
                                                 NULL};

static guint hash_site(const void *key)
{
    const struct site *site = key;
    return g_direct_hash(site->symbol.file) + (guint)site->symbol.line * 31 + (guint)site->offset;
}

static gboolean same_site(const void *a, const void *b)
{
    const struct site *left = a, *right = b;
    return left->symbol.function == right->symbol.function && left->symbol.file == right->symbol.file &&
           left->symbol.line == right->symbol.line && left->object == right->object &&
           left->offset == right->offset;
}

static void close_file(void *symbols)
{
    symbols_close(symbols);
}

struct sites *sites_new(void)
{
    struct sites *sites = g_new0(struct sites, 1);
    sites->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_file);
    sites->frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    sites->all = g_hash_table_new_full(hash_site, same_site, g_free, NULL);
    return sites;
}

void sites_free(struct sites *sites)
{
    g_hash_table_destroy(sites->files);
    g_hash_table_destroy(sites->frames);
    g_hash_table_destroy(sites->all);
    g_free(sites);
}

uint64_t sites_count_changed_files(const struct sites *sites)
{
    return sites->changed_files;
}

static struct symbols *open_file(struct sites *sites, const char *file, const char *path)
{
    void *symbols;
    if (g_hash_table_lookup_extended(sites->files, file, NULL, &symbols))
        return symbols;
    g_autofree char *build_id = g_strndup(file, strcspn(file, " "));
    symbols = symbols_open(path, build_id);
    sites->changed_files += !symbols;
    g_hash_table_insert(sites->files, g_strdup(file), symbols);
    return symbols;
}

/* `offset` is a return address, which may belong to the line after the call. */
static struct frame name_frame(struct sites *sites, uint64_t offset, const char *file)
{
    const char *path = strchr(file, ' ') ? strchr(file, ' ') + 1 : "";
    struct frame frame = {MERIT_LOADER,
                          {.object = *path ? g_intern_string(path) : NULL, .offset = *path ? offset - 1 : 0}};
    if (!*path || matches(path, loaders))
        return frame;
    frame.merit = matches(path, installed) ? MERIT_LIBRARY : MERIT_WITHOUT_LINE;
    struct symbols *symbols = open_file(sites, file, path);
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct symbol));
    if (symbols)
        symbols_find(symbols, offset - 1, found);
    bool is_binding = false;
    for (guint i = 0; i < found->len && (i == 0 || is_binding); i++) {
        frame.site.symbol = g_array_index(found, struct symbol, i);
        is_binding = matches(frame.site.symbol.file, bindings_files) ||
                     matches(frame.site.symbol.function, bindings_functions);
    }
    if (frame.site.symbol.file)
        frame.site = (struct site){.symbol = frame.site.symbol};
    if (frame.merit != MERIT_LIBRARY)
        frame.merit = is_binding                ? MERIT_LIBRARY
                      : frame.site.symbol.file  ? MERIT_OWN_LINE
                      : matches(path, commands) ? MERIT_LIBRARY
                                                : MERIT_WITHOUT_LINE;
    return frame;
}

static const struct frame *find_frame(struct sites *sites, struct span offset, struct span file)
{
    g_autofree char *key =
        g_strdup_printf("%.*s %.*s", (int)offset.size, offset.data, (int)file.size, file.data);
    struct frame *frame = g_hash_table_lookup(sites->frames, key);
    if (!frame) {
        frame = g_new(struct frame, 1);
        *frame = name_frame(sites, g_ascii_strtoull(key, NULL, 16), strchr(key, ' ') + 1);
        g_hash_table_insert(sites->frames, g_steal_pointer(&key), frame);
    }
    return frame;
}

/* Leaves the rest of the line, which may hold spaces, without the one after the word. */
static bool take_word(struct span *line, struct span *word)
{
    if (!span_split(line, " ", word) || !line->size)
        return false;
    *line = span_of(line->data + 1, line->size - 1);
    return true;
}

static const char *intern(struct span span)
{
    g_autofree char *text = g_strndup(span.data, span.size);
    return g_intern_string(text);
}

static bool find_in_script(const char *script, struct site *site)
{
    struct span rest = span_of_text(script), row, line, function;
    while (span_split(&rest, "\n", &row)) {
        if (!take_word(&row, &line) || !take_word(&row, &function))
            continue;
        struct symbol symbol = {intern(function), intern(row), (int)strtol(line.data, NULL, 10)};
        /* Bindings generate code, under names in angle brackets. `python -c` gives one too. */
        bool is_generated = *symbol.file == '<' && strcmp(symbol.function, "<module>") != 0;
        if (symbol.line > 0 && !is_generated && !matches(symbol.file, installed)) {
            *site = (struct site){.symbol = symbol};
            return true;
        }
    }
    return false;
}

const struct site *sites_find(struct sites *sites, const struct trace_stack *stack, bool *is_caller)
{
    struct frame best = {0};
    unsigned depth = 0;
    *is_caller = false;
    struct span rest = span_of_text(stack->frames), file, offsets, offset;
    while (best.merit != MERIT_OWN_LINE && span_split(&rest, "\n", &file) && take_word(&file, &offsets)) {
        for (; best.merit != MERIT_OWN_LINE && span_split(&offsets, ",", &offset); depth++) {
            const struct frame *frame = find_frame(sites, offset, file);
            if (frame->merit > best.merit) {
                best = *frame;
                *is_caller = depth == 0;
            }
        }
    }
    if (best.merit < MERIT_SCRIPT && find_in_script(stack->script, &best.site))
        *is_caller = false;
    struct site *site = g_hash_table_lookup(sites->all, &best.site);
    if (!site) {
        site = g_new(struct site, 1);
        *site = best.site;
        g_hash_table_add(sites->all, site);
    }
    return site;
}
