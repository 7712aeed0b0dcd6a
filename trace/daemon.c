#include "trace/daemon.h"

#include "base/environment.h"
#include "base/files.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* A killed daemon leaves its socket behind, so only a connection proves one. */
static void try_socket(const char *path, const char *name, void *found)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!span_starts_with(span_of_text(name), "lttng-ust-sock-") || strlen(path) >= sizeof address.sun_path)
        return;
    memcpy(address.sun_path, path, strlen(path));
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return;
    *(bool *)found |= connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
    close(fd);
}

bool daemon_is_listening(void)
{
    const char *chosen = environment_get("LTTNG_UST_APP_PATH"), *home = environment_get("LTTNG_HOME");
    char folder[PATH_MAX];
    bool found = false;
    home = home ? home : environment_get("HOME");
    if (chosen)
        files_each(chosen, try_socket, &found);
    if (!found && home && files_path(folder, "%s/.lttng", home))
        files_each(folder, try_socket, &found);
    if (!found)
        files_each("/var/run/lttng", try_socket, &found);
    return found;
}
