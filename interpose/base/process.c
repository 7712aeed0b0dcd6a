#include "base/process.h"

#include "base/clock.h"
#include "base/files.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

unsigned process_generation = 1;
static uint64_t start_time;
static char own_path[PATH_MAX];

static void count_fork(void)
{
    process_generation++;
}

void process_count_forks(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

void process_start(void)
{
    start_time = clock_wall();
    process_count_forks();
}

uint64_t process_start_time(void)
{
    return start_time;
}

const char *process_own_path(void)
{
    Dl_info info;
    struct link_map *object;
    if (!*own_path && dladdr1(own_path, &info, (void **)&object, RTLD_DL_LINKMAP) &&
        !realpath(*object->l_name ? object->l_name : "/proc/self/exe", own_path))
        *own_path = '\0';
    return own_path;
}

static bool resolve_file(const char *guess, char path[PATH_MAX])
{
    struct stat status;
    return stat(guess, &status) == 0 && S_ISREG(status.st_mode) && realpath(guess, path);
}

bool process_find_sibling(const char *folder, const char *name, char path[PATH_MAX])
{
    const char *own = process_own_path();
    const char *slash = strrchr(own, '/');
    if (!slash || !path)
        return false;
    int length = (int)(slash - own);
    FILES_PATH(guess);
    return (files_path(guess, "%.*s/%s", length, own, name) && resolve_file(guess, path)) ||
           (files_path(guess, "%.*s/../%s/%s", length, own, folder, name) && resolve_file(guess, path));
}

int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

UNSANITIZED int process_clone(int (*function)(void *), void *stack_top, int flags, void *argument)
{
    int child = __clone(function, stack_top, flags, argument);
    return child < 0 && errno == EINVAL ? __clone(function, stack_top, SIGCHLD, argument) : child;
}

/* Read from a file, since a sandbox may kill for getrusage. The fields are counted from the process's name,
 * which ends at the last parenthesis. */
int64_t process_page_faults(enum process_whose whose)
{
    NO_CANCELLATION;
    char text[512] = "";
    int fd = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    const char *at = fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    if (fd >= 0)
        close(fd);
    for (int field = whose == PROCESS_ITSELF ? 8 : 9; at && field > 0; field--)
        at = strchr(at + 1, ' ');
    return at ? strtoll(at, NULL, 10) : -1;
}

uint64_t process_random(void)
{
    uint64_t value;
    if (getrandom(&value, sizeof value, GRND_NONBLOCK) != sizeof value)
        value = clock_wall() ^ (uint64_t)gettid() << 40;
    return value;
}
