/* Tagged fields, the one encoding of everything that we store or send: a 32-bit tag, a 32-bit length, and
 * that many bytes, little-endian. A value may itself be fields. Readers skip tags that they do not know, and
 * take any bytes: a field that overruns its container ends the list. */
#pragma once

#include "base/digest.h"

struct field {
    uint32_t tag;
    struct span value;
    struct span rest;
};

bool fields_next(struct field *field);
#define FIELDS_EACH(name, fields) for (struct field name = {.rest = (fields)}; fields_next(&name);)

/* The first value with this tag, or the one after `skip` others; absent if there is none. */
struct span fields_find(struct span fields, uint32_t tag);
struct span fields_find_nth(struct span fields, uint32_t tag, size_t skip);
size_t fields_count(struct span fields, uint32_t tag);
/* Zero if missing. */
uint64_t fields_number(struct span fields, uint32_t tag);
struct digest fields_digest(struct span fields, uint32_t tag);

/* Adds nothing for an absent value. */
void fields_add(struct buffer *out, uint32_t tag, struct span value);
void fields_add_text(struct buffer *out, uint32_t tag, const char *text);
void fields_add_number(struct buffer *out, uint32_t tag, uint64_t number);
void fields_add_digest(struct buffer *out, uint32_t tag, struct digest digest);
/* Whatever is appended between the two calls is the field's value. */
size_t fields_open(struct buffer *out, uint32_t tag);
void fields_close(struct buffer *out, size_t opened);
