#include "jobs/worker.h"

#include "base/environment.h"
#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/sandbox.h"
#include "base/settings.h"
#include "driver/variables.h"
#include "jobs/spawn.h"

#include <inttypes.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <unistd.h>

/* A worker that keeps dying is not worth a millisecond at every build. */
#define MAX_STARTS 4
#define BACKLOG 4096
#define SYNC_PATIENCE (300 * SECOND)
/* Linux gives the first PID namespace this number. */
#define HOST_PID_NAMESPACE 0xEFFFFFFCU
/* What a job and its worker must agree on, beside the compiler's variables. Add no secret: their hash shows
 * in the process list. */
#define SHARED_VARIABLES                                                                                     \
    "CLSHIM_REMOTE_KEY_FILE=* CLSHIM_REMOTE_READONLY=* CLSHIM_REMOTE_EXPIRY=* "                              \
    "CLSHIM_KEY_ENV=* CLSHIM_CACHE_MAX_SIZE=* POCL_* CUDA_* HOME=* XDG_CACHE_HOME=* "                        \
    "LD_LIBRARY_PATH=* AWS_ENDPOINT_URL*"

struct worker {
    char name[WORKER_NAME_SIZE];
    pid_t owner; /* a forked child starts its own */
    int starts;  /* with those before it */
    struct worker *before;
};

/* Never changed or freed once it is here, so no thread needs a lock to read it. */
static _Atomic(struct worker *) current;

static atomic_bool stays_in_container;

static uint64_t namespace_number(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

uint64_t worker_environment_id(void)
{
    static _Atomic uint64_t environment_id;
    if (environment_id)
        return environment_id;
    struct utsname host = {0};
    uname(&host);
    struct buffer steering = {0};
    variables_list(NULL, &steering);
    settings_show_remote(&steering);
    uint64_t facts[] = {digest_short(&host, sizeof host), digest_short(steering.data, steering.size),
                        namespace_number("/proc/self/ns/mnt"), namespace_number("/proc/self/ns/pid"),
                        geteuid()};
    buffer_free(&steering);
    uint64_t sum = digest_short(facts, sizeof facts), none = 0;
    char **variables = environment_with((char *[]){NULL});
    for (char **slot = variables; slot && *slot; slot++) {
        if (quirks_match_any(SHARED_VARIABLES, span_of_text(*slot)))
            sum += digest_short(*slot, strlen(*slot));
    }
    free(variables);
    atomic_compare_exchange_strong(&environment_id, &none, sum | 1);
    return environment_id;
}

/* Under fakeroot, geteuid gives another user than sockets do. */
static uid_t real_user(void)
{
    return (uid_t)syscall(SYS_geteuid);
}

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
    fields_add(&fields, WORKER_TAG_DETAILS, message->details);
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
        if ((peer.uid == real_user() || peer.uid == user) && send_message(fd, message))
            return fd;
    }
    KEEP_ERRNO;
    close(fd);
    return -1;
}

int worker_flush_named(const char *name, uid_t user, enum wait_scope scope, uint64_t deadline)
{
    for (;;) {
        int fd = ask(name, user, &(struct worker_message){.request = WORKER_FLUSH, .number = scope});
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

bool worker_was_started(void)
{
    const struct worker *worker = current;
    return worker && worker->owner == getpid();
}

static bool spawn_worker(int listener)
{
    char owner[16], environment_id[24];
    FILES_PATH(command);
    if (!process_find_sibling("bin", "clshim", command))
        return false;
    snprintf(owner, sizeof owner, "%d", (int)getpid());
    snprintf(environment_id, sizeof environment_id, "%" PRIu64, worker_environment_id());
    /* The worker needs the application's variables for the driver, but none of its interposers. */
    char *changes[16] = {"LD_PRELOAD", "OPENCL_LAYERS"};
    size_t count = 2;
    struct buffer paths = {0};
    settings_pin_paths(&paths);
    for (size_t at = 0; !paths.failed && at < paths.size; at += strlen(paths.data + at) + 1)
        changes[count++] = paths.data + at;
    char **environment = paths.failed ? NULL : environment_with(changes);
    bool started = environment &&
                   spawn_detached((char *[]){command, "worker", WORKER_PROTOCOL, owner, environment_id, NULL},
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
    errno = EPERM;
    if (!settings.jobs || !sandbox_allows_extras())
        return -1;
    errno = ESRCH;
    int fd = known && known->owner == getpid() ? ask(known->name, real_user(), message) : -1;
    if (fd >= 0 || errno == EAGAIN || (known && known->starts >= MAX_STARTS))
        return fd;
    const struct worker *started = start_worker(known);
    return started ? ask(started->name, real_user(), message) : -1;
}

/* Waiting for room in the backlog would put the worker in the application's way. */
bool worker_tell(const struct worker_message *message)
{
    int fd = worker_ask(message);
    if (fd >= 0)
        close(fd);
    return fd >= 0 || errno == EAGAIN;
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

void worker_stay_in_container(void)
{
    stays_in_container = true;
}

/* Its process 1 may be a shell or an init that ends with us. */
static bool ends_container(void)
{
    return getpid() == 1 || (getppid() == 1 && namespace_number("/proc/self/ns/pid") != HOST_PID_NAMESPACE);
}

void worker_finish(void)
{
    bool is_sync = settings.store == STORE_SYNC;
    if (!worker_was_started() || !(is_sync || stays_in_container) || !sandbox_allows_extras() ||
        !(is_sync || ends_container()))
        return;
    const struct worker *worker = current;
    int fd = worker_flush_named(worker->name, real_user(), is_sync ? WAIT_SYNC : WAIT_CONTAINER,
                                clock_now() + WORKER_BACKLOG_PATIENCE);
    if (fd < 0)
        return;
    if (!worker_await(fd, SYNC_PATIENCE))
        log_note("worker: still busy; not waiting any longer");
    close(fd);
}
