#include "base/bytes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct span span_of(const void *data, size_t size)
{
    return (struct span){data, size};
}

struct span span_of_text(const char *text)
{
    return (struct span){text, text ? strlen(text) : 0};
}

bool span_equal(struct span a, struct span b)
{
    return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

bool span_is(struct span span, const char *text)
{
    return span_equal(span, span_of_text(text));
}

bool span_starts_with(struct span span, const char *prefix)
{
    size_t size = strlen(prefix);
    return span.size >= size && span_is(span_of(span.data, size), prefix);
}

bool span_contains(struct span span, const char *text)
{
    return span.size && memmem(span.data, span.size, text, strlen(text));
}

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

struct span span_trim(struct span span)
{
    static const char blanks[] = " \t\r\n";
    while (span.size && is_one_of(span.data[0], blanks))
        span = span_of(span.data + 1, span.size - 1);
    while (span.size && is_one_of(span.data[span.size - 1], blanks))
        span.size--;
    return span;
}

bool span_split(struct span *rest, const char *separators, struct span *piece)
{
    size_t start = 0;
    while (start < rest->size && is_one_of(rest->data[start], separators))
        start++;
    size_t end = start;
    while (end < rest->size && !is_one_of(rest->data[end], separators))
        end++;
    if (start == end)
        return false;
    *piece = span_of(rest->data + start, end - start);
    *rest = span_of(rest->data + end, rest->size - end);
    return true;
}

char *span_copy(struct span span)
{
    char *copy = span.data ? malloc(span.size + 1) : NULL;
    if (copy) {
        memcpy(copy, span.data, span.size);
        copy[span.size] = '\0';
    }
    return copy;
}

char *buffer_extend(struct buffer *buffer, size_t size)
{
    if (buffer->failed || size > SIZE_MAX / 4 - buffer->size) {
        buffer->failed = true;
        return NULL;
    }
    size_t needed = buffer->size + size + 1;
    if (!buffer->data || needed > buffer->capacity) {
        size_t capacity = needed + buffer->capacity / 2 + 256;
        char *data = realloc(buffer->data, capacity);
        if (!data) {
            buffer->failed = true;
            return NULL;
        }
        buffer->data = data;
        buffer->capacity = capacity;
    }
    char *room = buffer->data + buffer->size;
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
    return room;
}

void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
    char *room = buffer_extend(buffer, size);
    if (room && size)
        memcpy(room, data, size);
}

void buffer_add_span(struct buffer *buffer, struct span span)
{
    buffer_add(buffer, span.data, span.size);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0) {
        buffer->failed = true;
        return;
    }
    buffer_add(buffer, text, (size_t)size);
    free(text);
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
    if (size < buffer->size) {
        buffer->size = size;
        buffer->data[size] = '\0';
    }
}

struct span buffer_span(const struct buffer *buffer)
{
    return span_of(buffer->data ? buffer->data : "", buffer->size);
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
