#include "tools/analysis/model/symbols.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>

struct symbols {
    Dwfl *session;
    Dwfl_Module *module;
};

static bool has_build_id(Dwfl_Module *module, const char *wanted)
{
    const unsigned char *bytes;
    int size = dwfl_module_build_id(module, &bytes, &(GElf_Addr){0});
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < size; i++)
        g_string_append_printf(text, "%02x", bytes[i]);
    return size > 0 && strcmp(text->str, wanted) == 0;
}

struct symbols *symbols_open(const char *path, const char *build_id)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    /* Some distributions set it, and libdw would then send the application's build IDs to their server. */
    unsetenv("DEBUGINFOD_URLS");
    struct symbols *symbols = g_new0(struct symbols, 1);
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && (symbols->session = dwfl_begin(&callbacks)))
        symbols->module = dwfl_report_elf(symbols->session, path, path, -1, 0, true);
    if (symbols->module && dwfl_report_end(symbols->session, NULL, NULL) == 0 &&
        has_build_id(symbols->module, build_id))
        return symbols;
    symbols_close(symbols);
    return NULL;
}

void symbols_close(struct symbols *symbols)
{
    if (symbols)
        dwfl_end(symbols->session);
    g_free(symbols);
}

/* The C++ library is loaded only here, since it would slow every other subcommand's start. */
static const char *demangled(const char *name)
{
    static char *(*demangle)(const char *name, char *buffer, size_t *size, int *status);
    if (!name || !g_str_has_prefix(name, "_Z"))
        return g_intern_string(name);
    void *library = demangle ? NULL : dlopen("libstdc++.so.6", RTLD_LAZY);
    if (library)
        demangle = dlsym(library, "__cxa_demangle");
    g_autofree char *plain = demangle ? demangle(name, NULL, NULL, &(int){0}) : NULL;
    return g_intern_string(plain ?: name);
}

static const char *text_of(Dwarf_Die *entry, unsigned attribute)
{
    return dwarf_formstring(dwarf_attr_integrate(entry, attribute, &(Dwarf_Attribute){0}));
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned attribute)
{
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(entry, attribute, &(Dwarf_Attribute){0}), &number);
    return number;
}

/* Line 0 is the compiler's way to say that code belongs to no line. */
static struct symbol place_in(Dwarf_Die *unit, const char *file, int line)
{
    if (!file || line <= 0)
        return (struct symbol){0};
    const char *folder = *file == '/' ? NULL : text_of(unit, DW_AT_comp_dir);
    g_autofree char *path =
        folder && !g_str_has_prefix(file, folder) ? g_build_filename(folder, file, NULL) : NULL;
    g_auto(GStrv) parts = g_strsplit(path ?: file, "/./", 0);
    g_autofree char *plain = g_strjoinv("/", parts);
    return (struct symbol){NULL, g_intern_string(plain), line};
}

/* libdw's own look-up needs .debug_aranges, which clang leaves out. */
static Dwarf_Die *unit_at(Dwfl_Module *module, uint64_t offset, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = NULL;
    while ((unit = dwfl_module_nextcu(module, unit, bias)) && dwarf_haspc(unit, offset - *bias) <= 0)
        continue;
    return unit;
}

/* Appends the functions that hold the address, the outermost first. A lambda or a local class lies inside
 * entries that do not hold its code. */
static bool find_functions(Dwarf_Die *parent, Dwarf_Addr address, GArray *functions, int depth)
{
    Dwarf_Die entry;
    for (int over = depth > 200 || dwarf_child(parent, &entry); !over;
         over = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        bool holds = (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
                     dwarf_haspc(&entry, address) > 0;
        if (holds)
            g_array_append_val(functions, entry);
        if (find_functions(&entry, address, functions, depth + 1) || holds)
            return true;
    }
    return false;
}

static const char *function_in_table(Dwfl_Module *module, uint64_t offset)
{
    GElf_Off within;
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(module, offset, &within, &symbol, NULL, NULL, NULL);
    return name && within < symbol.st_size ? name : NULL;
}

void symbols_find(struct symbols *symbols, uint64_t offset, GArray *found)
{
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = unit_at(symbols->module, offset, &bias);
    g_autoptr(GArray) functions = g_array_new(false, false, sizeof(Dwarf_Die));
    Dwarf_Files *files = NULL;
    struct symbol symbol = {0};
    if (unit) {
        Dwarf_Line *row = dwarf_getsrc_die(unit, offset - bias);
        int line = 0;
        dwarf_lineno(row, &line);
        symbol = place_in(unit, dwarf_linesrc(row, NULL, NULL), line);
        find_functions(unit, offset - bias, functions, 0);
        dwarf_getsrcfiles(unit, &files, NULL);
    }
    for (guint i = functions->len; i-- > 1;) {
        Dwarf_Die *inlined = &g_array_index(functions, Dwarf_Die, i);
        symbol.function = demangled(text_of(inlined, DW_AT_linkage_name) ?: text_of(inlined, DW_AT_name));
        g_array_append_val(found, symbol);
        symbol = place_in(unit, dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), NULL, NULL),
                          (int)number_of(inlined, DW_AT_call_line));
    }
    /* The table has the full name of a static C++ function, and for C it may add a suffix such as ".part.0".
     */
    const char *name = function_in_table(symbols->module, offset);
    if (functions->len && !(name && g_str_has_prefix(name, "_Z")))
        name = text_of((Dwarf_Die *)functions->data, DW_AT_name) ?: name;
    g_autofree char *plain = name ? g_strndup(name, strcspn(name, ".")) : NULL;
    symbol.function = demangled(plain);
    g_array_append_val(found, symbol);
}
