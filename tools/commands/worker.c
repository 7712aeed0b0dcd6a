#include "jobs/worker.h"
#include "driver/variables.h"
#include "jobs/spawn.h"
#include "store/folder.h"
#include "tools/ahead/guesser.h"
#include "tools/commands/commands.h"
#include "tools/common/cli.h"
#include "tools/worker/listener.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* clshim worker PROTOCOL PID ENVIRONMENT_ID, with a listening socket as SPAWN_FD. */
int command_worker(int argc, char **argv)
{
    if (argc != 4 || strcmp(argv[1], WORKER_PROTOCOL) != 0 || fcntl(SPAWN_FD, F_SETFD, FD_CLOEXEC) != 0) {
        cli_fail("only libclshim.so of the same release starts this");
        return EXIT_USAGE;
    }
    /* A driver's crash must not leave a core file in the application's directory. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    folder_stay_removed();
    variables_note();
    return listener_run(SPAWN_FD, (pid_t)strtol(argv[2], NULL, 10), strtoull(argv[3], NULL, 10), guesser_run);
}
