#include "base/log.h"

#include "base/process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define LINE_SIZE 2048

static const char *destination;

/* A closed pipe or a limit on file size must not kill the application. */
static void write_without_signals(int fd, const char *line, size_t length)
{
    sigset_t raised, before;
    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &raised, &before);
    if (write(fd, line, length) < 0 && (errno == EPIPE || errno == EFBIG))
        sigtimedwait(&raised, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

__attribute__((format(printf, 3, 0))) static void write_line(int fd, const char *prefix, const char *format,
                                                             va_list arguments)
{
    char *line = malloc(LINE_SIZE);
    if (!line)
        return;
    size_t length = (size_t)snprintf(line, LINE_SIZE, "%s: ", prefix);
    vsnprintf(line + length, LINE_SIZE - length - 1, format, arguments);
    /* Names and paths come from outside, and must not start a line or steer the terminal. */
    for (; line[length]; length++) {
        if ((unsigned char)line[length] < ' ')
            line[length] = '?';
    }
    line[length++] = '\n';
    write_without_signals(fd, line, length);
    free(line);
}

void log_start(const char *where)
{
    destination = where;
}

void log_note(const char *format, ...)
{
    if (!destination)
        return;
    KEEP_ERRNO;
    /* Opened for each line, since the application may close any descriptor that we keep. */
    bool to_file = strcmp(destination, "stderr") != 0;
    int fd = to_file ? open(destination, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0600)
                     : STDERR_FILENO;
    if (fd < 0)
        return;
    char prefix[32];
    snprintf(prefix, sizeof prefix, "clshim[%d]", (int)getpid());
    va_list arguments;
    va_start(arguments, format);
    write_line(fd, prefix, format, arguments);
    va_end(arguments);
    if (to_file)
        close(fd);
}

void log_warning(const char *format, ...)
{
    KEEP_ERRNO;
    va_list arguments;
    va_start(arguments, format);
    write_line(STDERR_FILENO, "clshim", format, arguments);
    va_end(arguments);
}
