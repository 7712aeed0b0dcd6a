#include "tools/worker/listener.h"

#include "base/log.h"
#include "base/settings.h"
#include "jobs/guess.h"
#include "store/usage.h"
#include "tools/remote/fetch.h"
#include "tools/remote/service.h"
#include "tools/remote/upload.h"
#include "tools/worker/batch.h"
#include "tools/worker/schedule.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK_MS 500
#define SLOT_TICK_MS 50
#define MAX_WAITING 256
#define MAX_HELPERS (FETCH_MAX_LINGERING + 16)
#define MESSAGE_MAX (GUESS_MAX_DETAILS + 256)

static struct {
    int listener;
    int signals;
    int application;
    char *directory; /* the application's when it started us, or NULL */
    bool exited;
    bool closed; /* to new requests */
    /* Children for the network and for pruning. */
    unsigned helpers;
    pid_t pruner;
    bool prune_again;
    /* The child that compiles ahead is started only once. */
    void (*guess)(int messages);
    pid_t guesser;
    int to_guesser;
    /* Connections to close when the work is done. */
    int waiting[MAX_WAITING];
    size_t waiting_count;
    enum wait_scope scope; /* the greatest of theirs */
} worker = {.to_guesser = -1};

/* fork, for a child that keeps none of the worker's connections but `keep`, and has ordinary signals. */
static pid_t fork_child(int keep)
{
    pid_t child = fork();
    if (child != 0)
        return child;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    /* Variables may hold relative paths, such as a driver's folders or a certificate. */
    if (worker.directory && chdir(worker.directory) != 0)
        log_note("worker: cannot return to %s: %m", worker.directory);
    close(worker.listener);
    close(worker.signals);
    close(worker.to_guesser);
    for (size_t i = 0; i < worker.waiting_count; i++) {
        if (worker.waiting[i] != keep)
            close(worker.waiting[i]);
    }
    return 0;
}

static pid_t start_helper(const struct worker_message *message, int client)
{
    pid_t child = fork_child(client);
    worker.helpers += child > 0;
    if (child != 0)
        return child;
    if (message->request == WORKER_FETCH)
        fetch_serve(client, message->key, message->number);
    else if (message->request == WORKER_UPLOAD && message->number == UPLOAD_RETRY)
        upload_retry();
    else if (message->request == WORKER_UPLOAD)
        upload_entry(message->key);
    else if (message->request == WORKER_ABANDON)
        upload_abandon(message->key);
    else
        usage_prune(settings.cache_max_size, 0);
    _exit(EXIT_SUCCESS);
}

static void prune(void)
{
    worker.prune_again = worker.pruner > 0;
    if (!worker.prune_again)
        worker.pruner = start_helper(&(struct worker_message){.request = WORKER_PRUNE}, -1);
}

static void start_guesser(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0)
        return;
    worker.to_guesser = ends[0];
    worker.guesser = fork_child(-1);
    if (worker.guesser == 0) {
        worker.guess(ends[1]);
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    worker.guess = NULL;
}

/* Returns when its helpers are gone. */
static void end_guesser(void)
{
    close(worker.to_guesser);
    worker.to_guesser = -1;
    worker.guess = NULL;
    int status;
    /* Someone may have stopped it. */
    while (worker.guesser > 0 && kill(worker.guesser, SIGCONT) == 0 &&
           waitpid(worker.guesser, &status, WUNTRACED) > 0 && WIFSTOPPED(status))
        continue;
    worker.guesser = 0;
}

static void tell_guesser(struct span details)
{
    if (details.size && worker.guess)
        start_guesser();
    if (details.size)
        send(worker.to_guesser, details.data, details.size, MSG_NOSIGNAL);
    else
        end_guesser();
}

/* Returns whether the connection is to stay open. */
static bool obey(const struct worker_message *message, int client)
{
    switch (message->request) {
    case WORKER_START:
        return false;
    case WORKER_JOBS:
        schedule_note_news();
        return false;
    case WORKER_PRUNE:
        prune();
        return false;
    case WORKER_FETCH:
    case WORKER_UPLOAD:
    case WORKER_ABANDON:
        start_helper(message, client);
        return false;
    case WORKER_AHEAD:
        tell_guesser(message->details);
        return false;
    case WORKER_FLUSH:
        worker.exited |= message->number != WAIT_ALL;
        worker.scope = MAX(worker.scope, (enum wait_scope)message->number);
        schedule_set_scope(worker.scope);
        return worker.waiting_count < MAX_WAITING;
    }
    return false;
}

static bool is_trusted(int client)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == geteuid() || peer.uid == 0);
}

static bool serve(int client)
{
    static char bytes[MESSAGE_MAX];
    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 2}, sizeof(struct timeval));
    ssize_t size = is_trusted(client) ? recv(client, bytes, sizeof bytes, MSG_WAITALL) : -1;
    struct span fields = span_of(bytes, size > 0 ? (size_t)size : 0);
    return obey(&(struct worker_message){(enum worker_request)fields_number(fields, WORKER_TAG_REQUEST),
                                         fields_digest(fields, WORKER_TAG_KEY),
                                         fields_number(fields, WORKER_TAG_NUMBER),
                                         fields_find(fields, WORKER_TAG_DETAILS)},
                client);
}

/* With too many helpers the rest wait in the backlog. Returns whether there was anyone. */
static bool accept_clients(void)
{
    bool any = false;
    for (int client;
         worker.helpers < MAX_HELPERS && (client = accept4(worker.listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;
         any = true) {
        if (serve(client))
            worker.waiting[worker.waiting_count++] = client;
        else
            close(client);
    }
    return any;
}

static void reap_children(void)
{
    struct signalfd_siginfo ignored;
    while (read(worker.signals, &ignored, sizeof ignored) > 0)
        continue;
    int status;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (WIFSIGNALED(status))
            log_note("worker: a job died of signal %d", WTERMSIG(status));
        if (child == worker.guesser)
            worker.guesser = 0;
        else
            worker.helpers -= !schedule_reap(child, status);
        if (child != worker.pruner)
            continue;
        worker.pruner = 0;
        if (worker.prune_again)
            prune();
    }
}

/* We inherit what the application ignored, and start with every signal blocked. */
static int take_over_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, number == SIGPIPE || number == SIGXFSZ ? SIG_IGN : SIG_DFL);
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_SETMASK, &children, NULL);
    return signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* A working directory keeps its file system mounted, and a real-time class would let a compile starve the
 * application. */
static void leave_the_applications_place(void)
{
    worker.directory = getcwd(NULL, 0);
    if (chdir("/") != 0)
        log_note("worker: cannot leave the working directory: %m");
    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    if (getpriority(PRIO_PROCESS, 0) < 0)
        setpriority(PRIO_PROCESS, 0, 0);
}

/* Those who wait for everything are told by our exit, if that is next. */
static void release_waiting(void)
{
    if (!worker.scope || (worker.exited && worker.scope == WAIT_ALL))
        return;
    while (worker.waiting_count)
        close(worker.waiting[--worker.waiting_count]);
    worker.scope = WAIT_NONE;
    schedule_set_scope(worker.scope);
}

int listener_run(int listener, pid_t application, uint64_t environment_id, void (*guess)(int messages))
{
    worker.guess = guess;
    worker.listener = listener;
    worker.signals = take_over_signals();
    worker.application = (int)syscall(SYS_pidfd_open, application, 0);
    service_start();
    schedule_start(environment_id);
    leave_the_applications_place();
    for (;;) {
        accept_clients();
        reap_children();
        worker.exited = worker.exited || batch_process_has_ended(application);
        if (worker.exited) {
            end_guesser();
            service_finish();
            schedule_note_exit(application);
        }
        if (!worker.helpers && upload_retry_is_due())
            start_helper(&(struct worker_message){.request = WORKER_UPLOAD, .number = UPLOAD_RETRY}, -1);
        bool has_slot = schedule_run(fork_child);
        if (schedule_is_idle() && !worker.helpers) {
            release_waiting();
            has_slot = schedule_run(fork_child);
        }
        if (worker.exited && schedule_is_idle() && !worker.helpers) {
            /* From now on a request is refused and starts a new worker, but one may have slipped in. */
            shutdown(listener, SHUT_RD);
            worker.closed = true;
            if (!accept_clients())
                return EXIT_SUCCESS;
            continue;
        }
        struct pollfd events[] = {
            {worker.signals, POLLIN, 0},
            {worker.exited ? -1 : worker.application, POLLIN, 0},
            {worker.helpers < MAX_HELPERS && !worker.closed ? listener : -1, POLLIN, 0}};
        poll(events, COUNT_OF(events), has_slot ? TICK_MS : SLOT_TICK_MS);
    }
}
