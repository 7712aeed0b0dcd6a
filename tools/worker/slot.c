#include "tools/worker/slot.h"

#include "base/digest.h"
#include "base/settings.h"
#include "store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

#define SLOTS_MAX 1024
#define MACHINES_MAX (1 << 20)

/* Machines that share the folder lock different parts of the file. Containers on one machine have its boot
 * ID. The first gibibyte is for compiles. */
static off_t first_byte(uint64_t kind)
{
    g_autofree char *boot = NULL;
    gsize size = 0;
    g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, &size, NULL);
    return (off_t)((digest_short(boot, size) + kind) % MACHINES_MAX +
                   (kind == SLOT_TO_COMPILE ? 0 : MACHINES_MAX)) *
           SLOTS_MAX;
}

bool slot_take(uint64_t kind, bool waited_for, int *fd)
{
    g_autofree char *name = g_strdup_printf("slots/%u", (unsigned)geteuid());
    struct stat status;
    long processors = sysconf(_SC_NPROCESSORS_ONLN);
    long count =
        MIN(MAX(processors / 2, 1) * (waited_for ? 2 : 1), settings.jobs > 0 ? settings.jobs : SLOTS_MAX);
    count = kind == SLOT_TO_GUESS ? 1 : count;
    off_t first = first_byte(kind);
    *fd = folder_open(name, O_RDWR, &status);
    for (long i = 0; *fd >= 0 && i < count; i++) {
        struct flock byte = {.l_type = F_WRLCK, .l_start = first + i, .l_len = 1};
        if (fcntl(*fd, F_OFD_SETLK, &byte) == 0 || (errno != EAGAIN && errno != EACCES))
            return true;
    }
    if (*fd < 0)
        return true;
    close(*fd);
    *fd = -1;
    return false;
}
