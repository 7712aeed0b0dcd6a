#include "jobs/worker.h"

#include "base/environment.h"
#include "base/files.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/settings.h"
#include "jobs/spawn.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* A worker that keeps dying is not worth a millisecond at every build. */
#define MAX_STARTS 4
#define BACKLOG 4096
#define SYNC_PATIENCE (300 * SECOND)

static struct lock lock;
static struct {
    char name[WORKER_NAME_SIZE];
    pid_t owner; /* a forked child starts its own */
    int starts;
} worker;

void worker_name_prefix(char prefix[WORKER_NAME_SIZE])
{
    FILES_PATH(real);
    const char *folder = settings.cache_dir ? settings.cache_dir : "";
    folder = real && realpath(folder, real) ? real : folder;
    snprintf(prefix, WORKER_NAME_SIZE, "clshim-%016" PRIx64 "-", digest_short(folder, strlen(folder)));
}

static int open_socket(const char *name, struct sockaddr_un *address, socklen_t *size)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = strnlen(name, WORKER_NAME_SIZE);
    memcpy(address->sun_path + 1, name, length);
    *size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
    return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static bool send_message(int fd, const struct worker_message *message)
{
    struct buffer fields = {0};
    fields_add_number(&fields, WORKER_TAG_REQUEST, message->request);
    fields_add_digest(&fields, WORKER_TAG_KEY, message->key);
    fields_add_number(&fields, WORKER_TAG_NUMBER, message->number);
    fields_add_text(&fields, WORKER_TAG_DRIVER, message->driver);
    fields_add_text(&fields, WORKER_TAG_DIRECTORY, message->directory);
    bool sent = !fields.failed && send(fd, fields.data, fields.size, MSG_NOSIGNAL) == (ssize_t)fields.size;
    buffer_free(&fields);
    return sent && shutdown(fd, SHUT_WR) == 0;
}

/* Anyone can take the name of a worker that has died. */
static int ask(const char *name, bool any_user, const struct worker_message *message)
{
    struct sockaddr_un address;
    struct ucred peer;
    socklen_t size, peer_size = sizeof peer;
    int fd = open_socket(name, &address, &size);
    if (fd < 0)
        return -1;
    if (connect(fd, (struct sockaddr *)&address, size) == 0 &&
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0 &&
        (any_user || peer.uid == geteuid()) && send_message(fd, message))
        return fd;
    KEEP_ERRNO;
    close(fd);
    return -1;
}

int worker_ask_named(const char *name, const struct worker_message *message)
{
    return ask(name, geteuid() == 0, message);
}

bool worker_is_installed(void)
{
    FILES_PATH(command);
    return process_find_sibling("bin", "clshim", command);
}

static bool spawn_worker(int listener)
{
    char owner[16];
    FILES_PATH(command);
    if (!process_find_sibling("bin", "clshim", command))
        return false;
    snprintf(owner, sizeof owner, "%d", (int)getpid());
    /* The worker needs the application's variables for the driver, but none of its interposers. */
    char *changes[16] = {"LD_PRELOAD", "OPENCL_LAYERS"};
    size_t count = 2;
    struct buffer paths = {0};
    settings_pin_paths(&paths);
    for (size_t at = 0; !paths.failed && at < paths.size; at += strlen(paths.data + at) + 1)
        changes[count++] = paths.data + at;
    char **environment = paths.failed ? NULL : environment_with(changes);
    bool started = environment && spawn_detached((char *[]){command, "worker", WORKER_PROTOCOL, owner, NULL},
                                                 environment, listener);
    free(environment);
    buffer_free(&paths);
    return started;
}

/* We listen before the worker exists, so requests queue up while it loads. */
static void start_worker(void)
{
    struct sockaddr_un address;
    socklen_t size;
    worker_name_prefix(worker.name);
    size_t length = strlen(worker.name);
    snprintf(worker.name + length, sizeof worker.name - length, "%016" PRIx64, process_random());
    int listener = open_socket(worker.name, &address, &size);
    bool started = listener >= 0 && bind(listener, (struct sockaddr *)&address, size) == 0 &&
                   listen(listener, BACKLOG) == 0 && spawn_worker(listener);
    if (!started)
        log_note("worker: cannot start clshim, beside %s or in ../bin: %m", process_own_path());
    if (listener >= 0)
        close(listener);
    worker.owner = started ? getpid() : 0;
    worker.starts++;
}

int worker_ask(const struct worker_message *message)
{
    lock_take(&lock);
    bool running = worker.owner == getpid();
    int fd = running ? ask(worker.name, false, message) : -1;
    /* EAGAIN is a full backlog: the worker is there, but stuck. */
    if (fd < 0 && !(running && errno == EAGAIN) && worker.starts < MAX_STARTS) {
        start_worker();
        fd = worker.owner ? ask(worker.name, false, message) : -1;
    }
    lock_drop(&lock);
    return fd;
}

bool worker_tell(const struct worker_message *message)
{
    int fd = worker_ask(message);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

bool worker_await(int fd, uint64_t patience)
{
    uint64_t deadline = clock_now() + patience;
    for (uint64_t now = clock_now(); now < deadline; now = clock_now()) {
        int ready =
            poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, (int)((deadline - now) / MILLISECOND) + 1);
        if (ready > 0 || (ready < 0 && errno != EINTR))
            return ready > 0;
    }
    return false;
}

void worker_finish(void)
{
    /* exit may come from a signal handler that interrupted a request, so do not wait for the lock. The worker
     * notices our end by itself. */
    if (settings.store != STORE_SYNC || !lock_try(&lock))
        return;
    int fd = worker.owner == getpid()
                 ? ask(worker.name, false, &(struct worker_message){.request = WORKER_EXIT})
                 : -1;
    lock_drop(&lock);
    if (fd < 0)
        return;
    if (!worker_await(fd, SYNC_PATIENCE))
        log_note("worker: still busy; not waiting any longer");
    close(fd);
}
