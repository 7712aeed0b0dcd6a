/* What differs between drivers. Lists are separated by spaces. */
#pragma once

#include <stdbool.h>

struct quirks {
    /* How the platform's name begins. */
    const char *platform;

    /* The variables that steer its compiler. "X*" is a prefix, and "-X" excludes; the first match decides. */
    const char *variables;
    /* Those of them that hold build options, and those that hold search paths. */
    const char *option_variables;
    const char *folder_variables;
    /* Those that unlock others, too many to know: the cache is bypassed. */
    const char *opaque_variables;
    /* Where it looks for headers unasked, separated by colons. */
    const char *folders;

    /* Words in the names of the linked libraries that make up its compiler. NULL: all but the C runtime. */
    const char *compiler_words;
    /* Files that it opens later, which lie in its folder or the one above. */
    const char *companions;
    /* It unpacks a binary into a folder named inside the binary. When this variable turns its own cache off,
     * releasing one program deletes that folder under every other user of the binary. */
    const char *own_cache_switch;

    /* Asking for an executable's binary compiles every kernel, and a binary taken after the launches holds
     * their code too: the worker takes it. */
    bool late_binary;
    /* Its binary is PTX, and it also loads machine code. */
    bool native;
    /* Kernels from a binary answer every query as those from source do, and are slow to create. */
    bool keeps_kernel_answers;
    /* Once a build of a program has failed, later ones fail too, whatever their options. */
    bool stays_failed;
    /* A program that is built again also lists the kernels of its earlier builds. */
    bool remembers_builds;
    /* A link of objects from binaries is known to answer every query as one of their sources does. */
    bool objects_keep_answers;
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

/* Never NULL: an unknown platform gets the cautious row. */
const struct quirks *quirks_for(const char *platform);
/* The rows in turn, then NULL. */
const struct quirks *quirks_row(unsigned index);
