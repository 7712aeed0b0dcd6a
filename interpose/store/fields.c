#include "store/fields.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are stored as they lie in memory");

struct field_head {
    uint32_t tag;
    uint32_t size;
};

bool fields_next(struct field *field)
{
    struct field_head head;
    if (field->rest.size < sizeof head)
        return false;
    memcpy(&head, field->rest.data, sizeof head);
    size_t left = field->rest.size - sizeof head;
    if (head.size > left)
        return false;
    field->tag = head.tag;
    field->value = span_of(field->rest.data + sizeof head, head.size);
    field->rest = span_of(field->value.data + head.size, left - head.size);
    return true;
}

struct span fields_find_nth(struct span fields, uint32_t tag, size_t skip)
{
    FIELDS_EACH (field, fields) {
        if (field.tag == tag && skip-- == 0)
            return field.value;
    }
    return span_of(NULL, 0);
}

struct span fields_find(struct span fields, uint32_t tag)
{
    return fields_find_nth(fields, tag, 0);
}

size_t fields_count(struct span fields, uint32_t tag)
{
    size_t count = 0;
    FIELDS_EACH (field, fields)
        count += field.tag == tag;
    return count;
}

static void copy_if_it_fits(struct span value, void *out, size_t size)
{
    if (value.size == size)
        memcpy(out, value.data, size);
}

uint64_t fields_number(struct span fields, uint32_t tag)
{
    uint64_t number = 0;
    copy_if_it_fits(fields_find(fields, tag), &number, sizeof number);
    return number;
}

struct digest fields_digest(struct span fields, uint32_t tag)
{
    struct digest digest = {{0}};
    copy_if_it_fits(fields_find(fields, tag), &digest, sizeof digest);
    return digest;
}

size_t fields_open(struct buffer *out, uint32_t tag)
{
    buffer_add(out, &(struct field_head){.tag = tag}, sizeof(struct field_head));
    return out->size;
}

void fields_close(struct buffer *out, size_t opened)
{
    out->failed |= out->size - opened > UINT32_MAX;
    uint32_t size = (uint32_t)(out->size - opened);
    if (!out->failed)
        memcpy(out->data + opened - sizeof size, &size, sizeof size);
}

void fields_add(struct buffer *out, uint32_t tag, struct span value)
{
    if (!value.data)
        return;
    size_t opened = fields_open(out, tag);
    buffer_add_span(out, value);
    fields_close(out, opened);
}

void fields_add_text(struct buffer *out, uint32_t tag, const char *text)
{
    fields_add(out, tag, span_of_text(text));
}

void fields_add_number(struct buffer *out, uint32_t tag, uint64_t number)
{
    fields_add(out, tag, span_of(&number, sizeof number));
}

void fields_add_digest(struct buffer *out, uint32_t tag, struct digest digest)
{
    fields_add(out, tag, span_of(&digest, sizeof digest));
}
