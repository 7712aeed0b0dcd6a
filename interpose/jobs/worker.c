#include "jobs/worker.h"

#include "base/environment.h"
#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/settings.h"
#include "jobs/spawn.h"
#include "store/folder.h"

#include <inttypes.h>
#include <poll.h>
#include <stdatomic.h>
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

struct worker {
    char name[WORKER_NAME_SIZE];
    pid_t owner; /* a forked child starts its own */
    int starts;  /* with those before it */
    struct worker *before;
};

/* Never changed or freed once it is here, so no thread needs a lock to read it. */
static _Atomic(struct worker *) current;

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

static void encode(const struct worker_message *message, struct buffer *fields)
{
    fields_add_number(fields, WORKER_TAG_REQUEST, message->request);
    fields_add_digest(fields, WORKER_TAG_KEY, message->key);
    fields_add_number(fields, WORKER_TAG_NUMBER, message->number);
    fields_add_text(fields, WORKER_TAG_DRIVER, message->driver);
    fields_add_text(fields, WORKER_TAG_DIRECTORY, message->directory);
}

static bool send_message(int fd, const struct worker_message *message)
{
    struct buffer fields = {0};
    encode(message, &fields);
    bool sent = !fields.failed && send(fd, fields.data, fields.size, MSG_NOSIGNAL) == (ssize_t)fields.size;
    buffer_free(&fields);
    return sent && shutdown(fd, SHUT_WR) == 0;
}

/* Anyone can take the name of a worker that has died, so it must run as us or as `user`. Fails with EAGAIN if
 * the worker is there but its backlog is full. */
static int ask(const char *name, uid_t user, const struct worker_message *message)
{
    struct sockaddr_un address;
    struct ucred peer;
    socklen_t size, peer_size = sizeof peer;
    int fd = open_socket(name, &address, &size);
    if (fd < 0)
        return -1;
    if (connect(fd, (struct sockaddr *)&address, size) == 0 &&
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0) {
        errno = EPERM;
        if ((peer.uid == geteuid() || peer.uid == user) && send_message(fd, message))
            return fd;
    }
    KEEP_ERRNO;
    close(fd);
    return -1;
}

int worker_ask_named(const char *name, uid_t user, enum worker_request request, uint64_t deadline)
{
    for (;;) {
        int fd = ask(name, user, &(struct worker_message){.request = request});
        if (fd >= 0 || errno != EAGAIN || clock_now() >= deadline)
            return fd;
        clock_sleep(10 * MILLISECOND);
    }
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

/* Replaces `old`, which is NULL, dead or a parent's. We listen before the worker exists, so requests queue up
 * while it loads. Of threads that get here together, one starts it and the others use its socket at once. */
static const struct worker *start_worker(struct worker *old)
{
    struct sockaddr_un address;
    socklen_t size;
    struct worker *worker = malloc(sizeof *worker);
    if (!worker)
        return NULL;
    *worker = (struct worker){.owner = getpid(), .starts = old ? old->starts + 1 : 1, .before = old};
    worker_name_prefix(worker->name);
    size_t length = strlen(worker->name);
    snprintf(worker->name + length, sizeof worker->name - length, "%016" PRIx64, process_random());
    int listener = worker_is_installed() ? open_socket(worker->name, &address, &size) : -1;
    bool listening = listener >= 0 && bind(listener, (struct sockaddr *)&address, size) == 0 &&
                     listen(listener, BACKLOG) == 0;
    if (!atomic_compare_exchange_strong(&current, &old, worker)) {
        free(worker);
        worker = old;
    } else if (!listening || !spawn_worker(listener)) {
        log_note("worker: cannot start clshim, beside %s or in ../bin: %m", process_own_path());
    }
    if (listener >= 0)
        close(listener);
    return worker;
}

int worker_ask(const struct worker_message *message)
{
    struct worker *known = current;
    errno = ESRCH;
    int fd = known && known->owner == getpid() ? ask(known->name, geteuid(), message) : -1;
    if (fd >= 0 || errno == EAGAIN || (known && known->starts >= MAX_STARTS))
        return fd;
    const struct worker *started = start_worker(known);
    return started ? ask(started->name, geteuid(), message) : -1;
}

/* Waiting for room in the backlog would put the worker in the application's way. */
static bool leave_in_overflow(const struct worker *worker, const struct worker_message *message)
{
    char name[sizeof WORKER_OVERFLOW + WORKER_NAME_SIZE + 32];
    struct buffer fields = {0};
    snprintf(name, sizeof name, WORKER_OVERFLOW "/%s-%016" PRIx64, worker->name, process_random());
    encode(message, &fields);
    bool left = !fields.failed && folder_write(name, buffer_span(&fields));
    buffer_free(&fields);
    return left;
}

bool worker_tell(const struct worker_message *message)
{
    int fd = worker_ask(message);
    if (fd >= 0)
        close(fd);
    const struct worker *worker = current;
    return fd >= 0 || (errno == EAGAIN && worker && message->driver && leave_in_overflow(worker, message));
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
    const struct worker *worker = current;
    if (settings.store != STORE_SYNC || !worker || worker->owner != getpid())
        return;
    int fd = worker_ask_named(worker->name, geteuid(), WORKER_EXIT, clock_now() + WORKER_BACKLOG_PATIENCE);
    if (fd < 0)
        return;
    if (!worker_await(fd, SYNC_PATIENCE))
        log_note("worker: still busy; not waiting any longer");
    close(fd);
}
