#include "trace/provider/interpreter.h"

#include "base/bytes.h"
#include "base/process.h"
#include "trace/provider/guard.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define NONE (-1)
/* These are the same in all the releases below. */
#define OBJECT_TYPE 8
#define TEXT_LENGTH 16
#define TEXT_STATE 32

/* Offsets in 64-bit builds that have the lock, from each release's headers. */
static const struct layout {
    const char *version;
    int thread_frame, cframe_frame;        /* 3.11 and 3.12 reach the frame through a `_PyCFrame` */
    int previous, code, instruction;       /* in a frame; before 3.11 a function gives the line */
    int file, name, bytecode;              /* in a code object */
    int ascii_characters, wide_characters; /* in a string */
} layouts[] =
    {
        {"3.9.", 24, NONE, 24, 32, NONE, 104, 112, NONE, 48, 72},
        {"3.10.", 24, NONE, 24, 32, NONE, 104, 112, NONE, 48, 72},
        {"3.11.", 56, 8, 48, 32, 56, 112, 120, 184, 48, 72},
        {"3.12.", 56, 0, 8, 0, 56, 112, 120, 192, 40, 56},
        {"3.13.", 72, NONE, 8, 0, 56, 112, 120, 200, 40, 56},
        {"3.14.", 72, NONE, 8, 0, 56, 112, 120, 208, 40, 56},
},
  *layout;

static const void *code_type, *text_type;
/* These two only read. */
static int (*line_of_frame)(const void *frame);
static int (*line_of_offset)(const void *code, int offset);

static char text[16 << 10];
static size_t used;

void interpreter_start(void)
{
    const char *(*get_version)(void) = dlsym(RTLD_DEFAULT, "Py_GetVersion");
    if (!get_version || !(code_type = dlsym(RTLD_DEFAULT, "PyCode_Type")) ||
        !(text_type = dlsym(RTLD_DEFAULT, "PyUnicode_Type")) ||
        !(line_of_frame = dlsym(RTLD_DEFAULT, "PyFrame_GetLineNumber")) ||
        !(line_of_offset = dlsym(RTLD_DEFAULT, "PyCode_Addr2Line")))
        return;
    const char *version = get_version();
    for (size_t i = 0; i < COUNT_OF(layouts) && !strstr(version, "free-threading"); i++) {
        if (strncmp(version, layouts[i].version, strlen(layouts[i].version)) == 0)
            layout = &layouts[i];
    }
}

UNSANITIZED static const char *pointer_at(const void *object, int offset)
{
    return *(const char *const *)((const char *)object + offset);
}

static void put(uint32_t byte)
{
    if (used < sizeof text)
        text[used++] = (char)byte;
}

/* As UTF-8. Python keeps a file name's invalid bytes as the characters DC80 to DCFF. */
static void put_character(uint32_t character)
{
    int more = character < 0x80 || character >> 7 == 0xdc80 >> 7 ? 0
               : character < 0x800                               ? 1
               : character < 0x10000                             ? 2
                                                                 : 3;
    put(more ? 0xff80U >> more | character >> 6 * more : character);
    while (more-- > 0)
        put(0x80 | (character >> 6 * more & 0x3f));
}

UNSANITIZED static void put_string(const char *string, char end)
{
    unsigned state = (unsigned char)string[TEXT_STATE], width = state >> 2 & 7;
    bool is_compact = pointer_at(string, OBJECT_TYPE) == text_type && state >> 5 & 1,
         is_ascii = state >> 6 & 1;
    const void *data = string + (is_ascii ? layout->ascii_characters : layout->wide_characters);
    for (size_t i = 0; is_compact && i < (size_t)pointer_at(string, TEXT_LENGTH) && used < sizeof text; i++) {
        uint32_t character = width == 1   ? ((const uint8_t *)data)[i]
                             : width == 2 ? ((const uint16_t *)data)[i]
                                          : ((const uint32_t *)data)[i];
        if (character == (uint32_t)end || character == '\n')
            break;
        put_character(character);
    }
    put((uint32_t)end);
}

static void put_frame(const char *frame)
{
    /* From 3.14 on, the lowest bits are flags. */
    const char *code = (const char *)((uintptr_t)pointer_at(frame, layout->code) & ~(uintptr_t)3);
    if (!code || pointer_at(code, OBJECT_TYPE) != code_type)
        return;
    int line =
        layout->instruction == NONE
            ? line_of_frame(frame)
            : line_of_offset(code, (int)(pointer_at(frame, layout->instruction) - code - layout->bytecode));
    /* The interpreter's own frames have no line. */
    if (line <= 0)
        return;
    char number[16];
    for (int i = 0, length = snprintf(number, sizeof number, "%d ", line); i < length; i++)
        put((uint32_t)number[i]);
    put_string(pointer_at(code, layout->name), ' ');
    put_string(pointer_at(code, layout->file), '\n');
}

static void put_frames(void *thread)
{
    const char *frame = pointer_at(thread, layout->thread_frame);
    if (frame && layout->cframe_frame != NONE)
        frame = pointer_at(frame, layout->cframe_frame);
    for (int i = 0; frame && i < INTERPRETER_MOST_FRAMES; i++, frame = pointer_at(frame, layout->previous))
        put_frame(frame);
}

/* Guarded, because at exit the main thread frees the frames of the others. */
char *interpreter_describe(const void *thread)
{
    if (!layout)
        return NULL;
    guard_take();
    used = 0;
    const char *last = guard_run(put_frames, (void *)thread) ? memrchr(text, '\n', used) : NULL;
    char *copy = last ? strndup(text, (size_t)(last + 1 - text)) : NULL;
    guard_drop();
    return copy;
}
