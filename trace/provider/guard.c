#include "trace/provider/guard.h"

#include "base/process.h"

#include <setjmp.h>
#include <signal.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static THREAD_LOCAL volatile bool is_reading;
static sigjmp_buf escape;
static struct sigaction applications_segv, applications_bus;

void guard_take(void)
{
    pthread_mutex_lock(&mutex);
}

void guard_drop(void)
{
    pthread_mutex_unlock(&mutex);
}

/* Any other fault is the application's. It gets its handler back, and the instruction then faults again. */
static void on_fault(int number, siginfo_t *info, void *context)
{
    bool was_sent = info->si_code <= 0;
    if (is_reading && !was_sent)
        siglongjmp(escape, 1);
    KEEP_ERRNO;
    sigaction(number, number == SIGSEGV ? &applications_segv : &applications_bus, NULL);
    if (was_sent)
        raise(number);
}

static void borrow(int number, struct sigaction *applications)
{
    static const struct sigaction ours = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    /* Read first, since another thread may fault as soon as ours is in place. */
    struct sigaction present;
    if (sigaction(number, NULL, &present) == 0 && present.sa_sigaction != on_fault)
        *applications = present;
    sigaction(number, &ours, NULL);
}

/* Another thread may have set a new handler meanwhile, and that one stays. */
static void give_back(int number, const struct sigaction *applications)
{
    struct sigaction present;
    if (sigaction(number, NULL, &present) == 0 && present.sa_sigaction == on_fault)
        sigaction(number, applications, NULL);
}

bool guard_run(void (*read)(void *data), void *data)
{
    static sigset_t others, before;
    sigfillset(&others);
    sigdelset(&others, SIGSEGV);
    sigdelset(&others, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &others, &before);
    borrow(SIGSEGV, &applications_segv);
    borrow(SIGBUS, &applications_bus);
    volatile bool ended = false;
    if (sigsetjmp(escape, 0) == 0) {
        is_reading = true;
        read(data);
        ended = true;
    }
    is_reading = false;
    give_back(SIGSEGV, &applications_segv);
    give_back(SIGBUS, &applications_bus);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return ended;
}
