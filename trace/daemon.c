#include "trace/daemon.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/log.h"
#include "base/sandbox.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* A recorder that was stopped with its job, and has just been continued, needs a moment. */
#define LEAST_PATIENCE (500 * MILLISECOND)
/* In case the clock was set back. */
#define MOST_PATIENCE (60 * SECOND)

/* Never blocks. -1 if nobody listens, or with EAGAIN if too many wait to be accepted. */
static int connect_to(struct span path, int type)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (path.size >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(address.sun_path, path.data, path.size);
    int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    close(fd);
    return -1;
}

/* A killed daemon leaves its socket behind, so only a connection proves one. */
static void try_socket(const char *path, const char *name, void *found)
{
    if (!span_starts_with(span_of_text(name), "lttng-ust-sock-"))
        return;
    if (!sandbox_allows_extras())
        return;
    int fd = connect_to(span_of_text(path), SOCK_STREAM);
    *(bool *)found |= fd >= 0 || errno == EAGAIN;
    if (fd >= 0)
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

/* Takes the first path off a list. It is empty at the list's end. */
static struct span next_recorder(const char **list)
{
    if (!*list)
        return span_of_text("");
    const char *path = *list + strspn(*list, ":");
    *list = strchrnul(path, ':');
    return span_of(path, (size_t)(*list - path));
}

struct patience {
    uint64_t promised;
    uint64_t deadline;
};

/* The last of thousands of processes waits for long, but none waits for a recorder that does not run. */
static bool is_at_work(struct span recorder, struct patience *patience)
{
    FILES_PATH(path);
    struct stat status;
    if (!files_path(path, "%.*s", (int)recorder.size, recorder.data) || stat(path, &status) != 0)
        return false;
    uint64_t promised = clock_from_timespec(status.st_mtim), now = clock_wall();
    if (promised != patience->promised) {
        uint64_t left = promised > now + LEAST_PATIENCE ? promised - now : LEAST_PATIENCE;
        *patience = (struct patience){promised, clock_now() + (left < MOST_PATIENCE ? left : MOST_PATIENCE)};
    }
    return clock_now() < patience->deadline;
}

/* Returns the connection, or -1. */
static int send_news(struct span recorder, enum daemon_news news, struct patience *patience)
{
    int fd;
    while ((fd = connect_to(recorder, SOCK_SEQPACKET)) < 0 && errno == EAGAIN &&
           is_at_work(recorder, patience))
        clock_sleep(20 * MILLISECOND);
    const char *home = environment_get("LTTNG_HOME") ?: "";
    struct iovec parts[] = {{&(uint8_t){news}, 1}, {(char *)home, strlen(home)}};
    if (fd < 0 || sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL) > 0)
        return fd;
    close(fd);
    return -1;
}

/* The recorder's answer, or -1. */
static int32_t ask_to_join(struct span recorder)
{
    struct patience patience = {0};
    int fd = send_news(recorder, DAEMON_JOINING, &patience);
    if (fd < 0)
        return -1;
    while (poll(&(struct pollfd){fd, POLLIN, 0}, 1, 100) != 1 && is_at_work(recorder, &patience))
        continue;
    int32_t answer;
    bool answered = recv(fd, &answer, sizeof answer, 0) == sizeof answer;
    close(fd);
    return answered ? answer : -1;
}

int32_t daemon_join_recording(void)
{
    const char *list = environment_get(DAEMON_RECORDER_VARIABLE);
    int32_t pid = -1;
    for (struct span recorder; (recorder = next_recorder(&list)).size;) {
        int32_t answer = ask_to_join(recorder);
        /* Nobody else knows of this process, so no report can say that it is missing. */
        if (answer < 0)
            log_warning("process %d is not recorded: `clshim trace` has ended or is stopped, or %.*s is out "
                        "of its reach",
                        getpid(), (int)recorder.size, recorder.data);
        if (pid <= 0)
            pid = answer;
    }
    return pid < 0 ? getpid() : pid;
}

void daemon_tell(enum daemon_news news)
{
    const char *list = environment_get(DAEMON_RECORDER_VARIABLE);
    int error = errno;
    for (struct span recorder; (recorder = next_recorder(&list)).size && sandbox_allows_extras();) {
        int fd = send_news(recorder, news, &(struct patience){0});
        if (fd >= 0)
            close(fd);
    }
    errno = error;
}
