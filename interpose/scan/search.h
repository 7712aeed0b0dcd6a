/* Looks for a header's name in every place where a compiler might, and queues the texts that it finds. */
#pragma once

#include "scan/tree.h"

/* Set the first two members of `tree`, and zero the rest. */
struct search {
    struct tree tree;
    struct buffer folders; /* of struct span */
    /* For each folder, once enough names have been looked for: a byte that is 1 if it does not exist. */
    struct buffer missing;
    size_t name_count;
    struct table folder_names;
    struct table embedded_names;
    struct unit *embedded; /* an array */
    /* Of struct unit pointers: the texts to read. */
    struct buffer queue;
    /* Whether to keep in `lookups` which look-up found which file. */
    bool keeps_lookups;
    struct buffer lookups;
    size_t lookup_count;
    /* The part of the list for watch_start that says which files the compiler must open. */
    struct buffer expected;
    /* What the present name has led to: the first file, and whether also another, or an embedded header. */
    const struct unit *first_found;
    bool found_another;
    bool found_embedded;
    struct buffer path;
    bool failed;
};

/* The folder must outlive the search. */
void search_add_folder(struct search *search, struct span folder);
/* Queues each embedded header of the input, named or not, since drivers resolve their names differently. */
void search_add_embedded(struct search *search);
/* A unit is queued again only if it turns out to be included outside every #if. */
void search_enqueue(struct search *search, struct unit *unit, unsigned use);
/* Whether a name that stands in `from` was found. */
bool search_for(struct search *search, const struct unit *from, struct span name, unsigned use);
/* A digest of which search folders are the same one, or 0 if none are. A compiler keeps only the first of
 * those, and so #include_next finds nothing in the others. */
uint64_t search_same_folders(struct search *search);
bool search_failed(const struct search *search);
void search_free(struct search *search);
