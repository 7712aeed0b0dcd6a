/* What the texts and options of one scan have shown so far. All parts of the scan write here. */
#pragma once

#include "scan/request.h"

/* How a text uses a name. */
enum name_use {
    USE_AS_SOURCE = 1, /* the file is compiled, not only embedded or looked for */
    USE_ALWAYS = 2,    /* outside every #if */
    USE_SURELY = 4,    /* a plain include that is there, or in branches that are certainly taken */
};

/* What follows "#define" or "#include", as it stands in its text. */
struct line {
    struct span text;
    unsigned dialect;
    /* For a definition: it does not come from an unusual way of splitting the options.
     * For an include: it is outside every #if. */
    bool certain;
};

/* Set `macros`, and zero the rest. */
struct notes {
    struct scan_macros macros;
    struct scan_result result;
    /* Of struct span: every text that was read. */
    struct buffer texts;
    /* For each name: a byte of `enum name_use`, the name and a NUL. The walk takes them out. */
    struct buffer names;
    /* Of struct line: the includes whose name a macro gives, which the walk takes out; and all macros. */
    struct buffer macro_includes;
    struct buffer definitions;
    /* The string literals of the present text, joined. */
    struct buffer strings;
    /* The options ask for C++. */
    bool cxx;
    /* There is a ##, or a # in a macro. */
    bool pastes;
    bool stringifies;
    /* There is an #include_next or a __has_include_next. */
    bool searches_on;
    /* No #if is evaluated any more. If one has decided about an include before, the texts are read again. */
    bool ignores_conditions;
    bool used_conditions;
    /* Lists of macros for scan/conditions.c: those that are certainly defined here, the first of them by the
     * options; those whose definition has decided a condition; and those that any text may undefine. */
    struct buffer defined;
    size_t defined_by_options;
    struct buffer relied_on;
    struct buffer undefined;
    /* See scan/words.c and scan/assembly.c. */
    unsigned begun_words;
    unsigned assembly_signs;
};

/* Keeps the first reason. */
void notes_refuse(struct notes *notes, enum reason reason, struct span detail);
void notes_add_name(struct notes *notes, struct span name, unsigned use);
/* The features that a text may be lexed with or without: which, depends on the compiler and its options. */
unsigned notes_dialects(const struct notes *notes, struct span text);
/* Calls `read` with a lexer for each text so far, in each of its dialects. */
struct lexer;
void notes_read_again(const struct notes *notes, void (*read)(struct lexer *lexer, void *context),
                      void *context);
bool notes_failed(const struct notes *notes);
void notes_free(struct notes *notes);
