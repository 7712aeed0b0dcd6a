#include "trace/provider/script.h"

#include "trace/provider/interpreter.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ALWAYS_NEEDED(X) X(int, Py_IsInitialized, (void)) X(void *, PyGILState_GetThisThreadState, (void))
/* clang-format off */
#define NEEDED_WITH_THE_LOCK(X) \
    X(int, PyGC_Disable, (void)) \
    X(int, PyGC_Enable, (void)) \
    X(void *, PyErr_Occurred, (void)) \
    X(void, PyErr_Clear, (void)) \
    X(void *, PyThreadState_GetFrame, (void *thread)) \
    X(void *, PyFrame_GetBack, (void *frame)) \
    X(void *, PyFrame_GetCode, (void *frame)) \
    X(int, PyFrame_GetLineNumber, (void *frame)) \
    X(void *, PyObject_GetAttrString, (void *object, const char *name)) \
    X(const char *, PyUnicode_AsUTF8, (void *text)) \
    X(void, Py_DecRef, (void *object))
/* clang-format on */

#define DECLARE(result, name, parameters) static result(*name) parameters;
#define LOOK_UP(result, name, parameters) found = found && (name = dlsym(RTLD_DEFAULT, #name));

ALWAYS_NEEDED(DECLARE)
NEEDED_WITH_THE_LOCK(DECLARE)
/* The thread that has the interpreter's lock. NULL if this Python cannot be asked. */
static void *(*running_thread)(void);
static bool is_python;

void script_start(void)
{
    bool found = true;
    ALWAYS_NEEDED(LOOK_UP)
    is_python = found;
    interpreter_start();
    NEEDED_WITH_THE_LOCK(LOOK_UP)
    /* It was renamed in 3.13. */
    if (found && !(running_thread = dlsym(RTLD_DEFAULT, "PyThreadState_GetUnchecked")))
        running_thread = dlsym(RTLD_DEFAULT, "_PyThreadState_UncheckedGet");
    dlerror();
}

static void write_attribute(FILE *out, void *code, const char *name, char end)
{
    void *value = PyObject_GetAttrString(code, name);
    const char *text = value ? PyUnicode_AsUTF8(value) : NULL;
    fprintf(out, "%.*s%c", text ? (int)strcspn(text, (char[]){end, '\n', 0}) : 0, text ? text : "", end);
    PyErr_Clear();
    Py_DecRef(value);
}

static void write_frames(FILE *out, void *thread)
{
    /* Frames become objects when they are asked for, and a collection would run finalisers. */
    bool collecting = PyGC_Disable();
    void *frame = PyThreadState_GetFrame(thread);
    for (int i = 0; frame && i < INTERPRETER_MOST_FRAMES; i++) {
        void *code = PyFrame_GetCode(frame), *inner = frame;
        fprintf(out, "%d ", PyFrame_GetLineNumber(frame));
        write_attribute(out, code, "co_name", ' ');
        write_attribute(out, code, "co_filename", '\n');
        frame = PyFrame_GetBack(inner);
        Py_DecRef(code);
        Py_DecRef(inner);
    }
    Py_DecRef(frame);
    PyErr_Clear();
    if (collecting)
        PyGC_Enable();
}

char *script_describe(void)
{
    void *thread = is_python && Py_IsInitialized() ? PyGILState_GetThisThreadState() : NULL;
    if (!thread)
        return NULL;
    if (!running_thread || running_thread() != thread || PyErr_Occurred())
        return interpreter_describe(thread);
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (out) {
        write_frames(out, thread);
        fclose(out);
    }
    return text;
}
