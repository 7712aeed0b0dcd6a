#include "store/setbacks.h"

#include "store/folder.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* The misses that try are the 1st, 2nd, 4th and so on up to this one, and then its multiples. */
#define LONGEST_PAUSE 64
#define FORGOTTEN_AFTER (SECOND * 3600 * 24 * 30)

struct name {
    char text[48];
};

/* The file has a byte for each miss since the first setback. */
static struct name name_of(struct digest key)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "setbacks/%s", digest_text(key).text);
    return name;
}

static void count_miss(struct digest key)
{
    struct stat status;
    int fd = folder_open(name_of(key).text, O_WRONLY, &status);
    if (fd < 0)
        return;
    files_write(fd, status.st_size, span_of_text("."));
    close(fd);
    if (!status.st_size)
        folder_sweep("setbacks", FORGOTTEN_AFTER);
}

bool setbacks_defer(struct digest key)
{
    FILES_PATH(path);
    struct stat status;
    if (!folder_path(path, name_of(key).text) || stat(path, &status) != 0)
        return false;
    off_t number = status.st_size + 1;
    bool tries = number % LONGEST_PAUSE == 0 || LONGEST_PAUSE % number == 0;
    if (!tries)
        count_miss(key);
    return !tries;
}

void setbacks_note(struct digest key, bool has_entry)
{
    FILES_PATH(path);
    if (!has_entry)
        count_miss(key);
    else if (folder_path(path, name_of(key).text))
        unlink(path);
}
