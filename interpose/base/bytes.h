/* Borrowed and owned runs of bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Borrowed. A NULL `data` means "absent", which differs from empty. */
struct span {
    const char *data;
    size_t size;
};

/* Owned, and zero-initialised to empty. A NUL always follows the content. A failed allocation sets `failed`
 * and makes later appends do nothing, so a writer checks once, at the end. */
struct buffer {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
};

struct span span_of(const void *data, size_t size);
/* Without the NUL. NULL gives an absent span. */
struct span span_of_text(const char *text);
bool span_equal(struct span a, struct span b);
bool span_is(struct span span, const char *text);
bool span_starts_with(struct span span, const char *prefix);
bool span_contains(struct span span, const char *text);
struct span span_trim(struct span span);
/* Takes the next non-empty piece between any of `separators` off the front of `rest`. */
bool span_split(struct span *rest, const char *separators, struct span *piece);
/* A NUL-terminated copy to free; NULL for an absent span or without memory. */
char *span_copy(struct span span);

/* Makes room for `size` more bytes and returns them, uninitialised; NULL on failure. */
char *buffer_extend(struct buffer *buffer, size_t size);
void buffer_add(struct buffer *buffer, const void *data, size_t size);
void buffer_add_span(struct buffer *buffer, struct span span);
void buffer_printf(struct buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
void buffer_truncate(struct buffer *buffer, size_t size);
struct span buffer_span(const struct buffer *buffer);
/* Leaves the buffer empty and usable. */
void buffer_free(struct buffer *buffer);
