/* Forks children that open a library, while another thread has a stack taken at each of its calls. */
#include "tests/common/programs/app.h"

#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_bool finished;

/* Each depth is another origin. */
__attribute__((noinline)) static void fail_at_depth(size_t bytes)
{
    volatile char *padding = alloca(bytes);
    *padding = 0;
    *padding = (char)clRetainEvent(NULL);
}

static void *keep_failing(void *unused)
{
    for (size_t i = 0; !finished; i++)
        fail_at_depth(16 * (1 + i % 10000));
    return NULL;
}

int main(void)
{
    app_open(0);
    pthread_t thread;
    pthread_create(&thread, NULL, keep_failing, NULL);
    int status = 0;
    for (int i = 0; i < 100 && status == 0; i++) {
        if (fork() == 0) {
            alarm(60);
            _exit(!dlopen("libresolv.so.2", RTLD_NOW));
        }
        wait(&status);
    }
    finished = true;
    pthread_join(thread, NULL);
    return status != 0;
}
