/* trace_sandbox STEP: forbids sockets on pain of death, before "platforms", "context" or "launch". */
#include "tests/common/programs/app.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void forbid_if(const char *wanted, const char *step)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (strcmp(wanted, step) == 0)
        app_check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
                      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter),
                  "seccomp");
}

int main(int argc, char **argv)
{
    forbid_if(argv[1], "platforms");
    app_platform();
    forbid_if(argv[1], "context");
    struct app app = app_open(0);
    forbid_if(argv[1], "launch");
    cl_kernel kernel = app_kernel(app_build(&app, "kernel void k() {}", NULL), "k");
    /* A forked child would tell the recorder of itself. */
    pid_t child = fork();
    CHECK(clEnqueueNDRangeKernel(app.queue, kernel, 1, NULL, (size_t[]){1}, NULL, 0, NULL, NULL));
    CHECK(clFinish(app.queue));
    if (child == 0)
        _exit(0);
    int status = -1;
    waitpid(child, &status, 0);
    return status != 0;
}
