#include "trace/daemon.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/files.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Never blocks. -1 if nobody listens. */
static int connect_to(const char *path, int type)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return -1;
    memcpy(address.sun_path, path, strlen(path));
    int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    close(fd);
    return -1;
}

/* A killed daemon leaves its socket behind, so only a connection proves one. */
static void try_socket(const char *path, const char *name, void *found)
{
    int fd = span_starts_with(span_of_text(name), "lttng-ust-sock-") ? connect_to(path, SOCK_STREAM) : -1;
    if (fd < 0)
        return;
    *(bool *)found = true;
    close(fd);
}

bool daemon_is_listening(void)
{
    const char *chosen = environment_get("LTTNG_UST_APP_PATH"), *home = environment_get("LTTNG_HOME");
    FILES_PATH(folder);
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

void daemon_join_recording(void)
{
    const char *path = environment_get(DAEMON_RECORDER_VARIABLE);
    int fd = path ? connect_to(path, SOCK_SEQPACKET) : -1;
    if (fd < 0)
        return;
    int32_t pid = getpid();
    uint64_t deadline = clock_now() + DAEMON_RECORDER_PATIENCE_MS * MILLISECOND;
    bool waiting = send(fd, &pid, sizeof pid, MSG_NOSIGNAL) == sizeof pid;
    while (waiting && clock_now() < deadline)
        waiting = poll(&(struct pollfd){fd, POLLIN, 0}, 1, 100) != 1;
    close(fd);
}
