/* What differs between drivers. Lists are separated by spaces. */
#pragma once

#include "base/bytes.h"

/* Which of a driver's sets of built-in functions a device uses. */
enum quirks_processor {
    QUIRKS_ANY_PROCESSOR,
    QUIRKS_AVX2,
    QUIRKS_AVX512,
    QUIRKS_PROCESSOR_COUNT,
};

/* The cache that a driver keeps for itself, if entries carry some of its files. Patterns are for whole paths
 * from its folder. */
struct quirks_own_cache {
    const char *folders; /* as `source_folders` below */
    const char *carried;
    /* If each program has a folder in it: the file there that each build touches as it ends, and the files
     * that the program's binary always holds. */
    const char *use_mark;
    const char *in_every_binary;
    /* Files that have this near their start are found by a key that leaves something out. */
    const char *unsound_head;
    /* It notices a damaged file. */
    bool checks_files;
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there are few rows, in an order for reading. */
struct quirks {
    /* How the platform's name begins and, in a row for old drivers, the first version that is too new. */
    const char *platform;
    unsigned before;

    /* Variables, as patterns that begin with three plain characters. The first list that matches decides. */
    const char *opaque_variables;   /* bring in settings or files that cannot be known: a bypass */
    const char *effect_variables;   /* ask for a dump or the like, which a hit would not give: a bypass */
    const char *variables;          /* steer the compiler: in the key and in the entry */
    const char *harmless_variables; /* exceptions to the next list */
    const char *possible_variables; /* may steer it, or be someone's password: in the key as a digest */
    /* The names of those that hold build options, and of those that hold search paths. */
    const char *option_variables;
    const char *folder_variables;
    /* A file of settings that it obeys if there is one: a bypass. */
    const char *opaque_file;
    /* Where it looks for headers unasked, separated by colons. */
    const char *folders;
    /* Where it writes the source for its compiler, which looks for headers there too: the first choice that
     * starts with a slash, with "~" for the home in the password file, or with a variable that is set. A "*"
     * is a folder that the driver makes. */
    const char *source_folders;
    /* It starts a new word at each double quote in the options. */
    bool quotes_end_words;

    /* Words in the names of the linked libraries that make up its compiler. NULL: all but the C runtime. */
    const char *compiler_words;
    /* Libraries that it opens later by name. Of "a|b" it needs either. */
    const char *companions;
    /* Patterns for the files that its compiler reads, and where they may be from the driver's folder. */
    const char *bundled;
    const char *built_ins[QUIRKS_PROCESSOR_COUNT];
    const char *bundle_folders;
    /* A variable that may choose any set of built-in functions. */
    const char *processor_variable;
    /* A pattern for libraries that it loads from its own folder, if it has any. */
    const char *plugins;
    /* It unpacks a binary into a folder named inside the binary. When this variable turns its own cache off,
     * releasing one program deletes that folder under every other user of the binary. */
    const char *own_cache_switch;
    struct quirks_own_cache own_cache;

    /* Asking for an executable's binary compiles every kernel, so the worker takes it. */
    bool late_binary;
    /* NVIDIA's: it also loads machine code, and its kernels are read from the PTX, as listing them is unsafe.
     */
    bool binary_is_ptx;
    /* Kernels from a binary answer every query as those from source do, and are slow to create. */
    bool keeps_kernel_answers;
    /* Once a build of a program has failed, later ones fail too, or repeat its log. */
    bool stays_failed;
    /* A program that is built again keeps the kernels or the log of its earlier builds. */
    bool remembers_builds;
    /* A link of objects from binaries is known to answer every query as one of their sources does. */
    bool objects_keep_answers;
    /* A program that is built for some of its devices is known to go on listing them all. */
    bool keeps_device_list;
    /* Against the specification, it compiles a program that has kernels. */
    bool compiles_with_kernels;
    /* Its binary is known to hold the specialisation constants that were set. */
    bool binary_keeps_constants;
    /* The binary of a link is known to keep what its objects' -cl-std allows, such as uneven work-groups. */
    bool link_keeps_language;
    /* Before this version of the driver, its own cache may answer with code from before a header's edit. */
    unsigned stale_headers_before;

    /* An argument that was once an SVM or USM pointer is known to take a buffer again. NVIDIA's does not. */
    bool forgets_pointers;
    /* A kernel is known not to keep its buffer arguments alive. */
    bool frees_arguments;
    /* Setting an argument changes something that all kernels of that name share, so we never set one. */
    bool shares_arguments;
    /* It is known to refuse the launch of a kernel whose arguments are not set. */
    bool checks_arguments;
};

/* Never NULL: an unknown platform gets the cautious row, and an unknown version (0) the newest. */
const struct quirks *quirks_for_version(const char *platform, unsigned version);
const struct quirks *quirks_for(const char *platform);
/* Whether a name matches a pattern, in which "*" stands for any characters and "?" for one. */
bool quirks_match(struct span pattern, struct span name);
/* The same for a list of patterns, which may be NULL. */
bool quirks_match_any(const char *patterns, struct span name);
/* The rows in turn, then NULL. */
const struct quirks *quirks_row(unsigned index);
