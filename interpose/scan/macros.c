#include "scan/macros.h"

#include "scan/lexer.h"

/* How the names of the language's and the drivers' own macros begin. */
static const char *const predefined[] = {
    "__",        "_Pragma",    "cl_khr_",      "cl_ext_",      "cl_amd_",     "cl_arm_",    "cl_clang_",
    "cl_intel_", "cl_nv_",     "cl_pocl_",     "cles_",        "CL_VERSION_", "CL_DEVICE_", "CL_COMPLETE",
    "CL_QUEUED", "CL_RUNNING", "CL_SUBMITTED", "CLK_",         "CHAR_",       "SCHAR_",     "UCHAR_",
    "SHRT_",     "USHRT_",     "INT_M",        "UINT_M",       "LONG_M",      "ULONG_M",    "HALF_",
    "FLT_",      "DBL_",       "FP_",          "M_",           "HUGE_VAL",    "INFINITY",   "MAXFLOAT",
    "NAN",       "NULL",       "ATOMIC_",      "MAX_WORK_DIM", "POCL_",       "CLANG_",     "LLVM_",
};

void macros_define(struct macros *macros, const struct line *line)
{
    struct lexer lexer = lexer_open(line->text, line->dialect);
    buffer_truncate(&macros->spelled, 0);
    lexer_spell(&lexer, line->text, &macros->spelled);
    struct definition *definition =
        table_add(&macros->by_text, span_trim(buffer_span(&macros->spelled)), sizeof *definition);
    if (!definition)
        return;
    definition->line.certain |= line->certain;
    /* Where the dialects differ on one text, its tokens are too unusual for a file's name. */
    definition->line.dialect |= line->dialect & LEXER_CXX;
    if (definition->line.text.data)
        return;
    struct token name;
    lexer = lexer_open(table_key(definition), 0);
    lexer_next(&lexer, &name);
    definition->line.text = span_of(lexer.at, (size_t)(lexer.end - lexer.at));
    const struct definition **first = table_add(&macros->by_name, name.raw, sizeof(struct definition *));
    if (first) {
        definition->next = *first;
        *first = definition;
    }
}

const struct definition *macros_find(const struct macros *macros, struct span name)
{
    const struct definition **first = table_find(&macros->by_name, name);
    return first ? *first : NULL;
}

bool macros_may_be_predefined(struct span name, bool is_called)
{
    for (size_t i = 0; i < COUNT_OF(predefined); i++) {
        if (span_starts_with(name, predefined[i]))
            return true;
    }
    /* Such a name is reserved too, but _STR(x) and its like are common in applications. */
    return !is_called && name.size > 1 && name.data[0] == '_' && name.data[1] >= 'A' && name.data[1] <= 'Z';
}

bool macros_failed(const struct macros *macros)
{
    return macros->by_name.failed || macros->by_text.failed || macros->spelled.failed;
}

void macros_free(struct macros *macros)
{
    table_free(&macros->by_name);
    table_free(&macros->by_text);
    buffer_free(&macros->spelled);
}
