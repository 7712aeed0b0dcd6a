#include "trace/provider/script.h"

#include "base/process.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_FRAMES 24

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
/* What faulthandler uses, so it needs no lock. NULL from Python 3.13 on. */
static void (*dump_traceback)(int fd, void *thread);

void script_start(void)
{
    bool found = true;
    ALWAYS_NEEDED(LOOK_UP)
    dump_traceback = found ? dlsym(RTLD_DEFAULT, "_Py_DumpTraceback") : NULL;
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
    for (int i = 0; frame && i < MOST_FRAMES; i++) {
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

/* A dump has lines like `  File "app.py", line 7 in main`, with escapes for all but ASCII. */
static void write_frames_from_dump(FILE *out, void *thread)
{
    NO_CANCELLATION;
    int fd = memfd_create("clshim-traceback", MFD_CLOEXEC);
    FILE *dump = fd < 0 ? NULL : fdopen(fd, "r");
    if (!dump)
        return;
    dump_traceback(fd, thread);
    rewind(dump);
    char *row = NULL;
    size_t size;
    for (int i = 0; i <= MOST_FRAMES && getline(&row, &size, dump) > 0; i++) {
        char *file = strchr(row, '"'), *line = file ? strstr(file, "\", line ") : NULL;
        char *function = line ? strstr(line, " in ") : NULL;
        if (function)
            fprintf(out, "%d %.*s %.*s\n", atoi(line + strlen("\", line ")),
                    (int)strcspn(function + strlen(" in "), " \n"), function + strlen(" in "),
                    (int)(line - file - 1), file + 1);
    }
    free(row);
    fclose(dump);
}

char *script_describe(void)
{
    void *thread =
        (running_thread || dump_traceback) && Py_IsInitialized() ? PyGILState_GetThisThreadState() : NULL;
    char *text = NULL;
    size_t size;
    FILE *out = thread ? open_memstream(&text, &size) : NULL;
    if (!out)
        return NULL;
    if (running_thread && running_thread() == thread && !PyErr_Occurred())
        write_frames(out, thread);
    /* At exit, the main thread frees the frames of any other that does not have the lock. */
    else if (dump_traceback && gettid() == getpid())
        write_frames_from_dump(out, thread);
    fclose(out);
    return text;
}
