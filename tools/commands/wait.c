#include "jobs/worker.h"
#include "tools/commands/commands.h"
#include "tools/common/cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_SECONDS 600
#define MAX_SECONDS 1e6

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    if (key != 't')
        return ARGP_ERR_UNKNOWN;
    char *end;
    double *seconds = state->input;
    *seconds = strtod(argument, &end);
    if (end == argument || (*end && strcmp(end, "s") != 0) || !(*seconds > 0 && *seconds <= MAX_SECONDS))
        argp_error(state, "--timeout takes a number of seconds, not '%s'", argument);
    return 0;
}

/* The kernel lists the workers' sockets, so there is no registry that could go stale. */
static bool hurry_workers(struct buffer *connections)
{
    FILE *sockets = fopen("/proc/net/unix", "re");
    if (!sockets)
        return false;
    char prefix[WORKER_NAME_SIZE], *line = NULL;
    struct buffer asked = {0};
    size_t capacity = 0;
    worker_name_prefix(prefix);
    while (getline(&line, &capacity, sockets) > 0) {
        char *name = strstr(line, prefix);
        if (!name || span_contains(buffer_span(&asked), name))
            continue;
        buffer_printf(&asked, "%s", name);
        name[strcspn(name, "\n")] = '\0';
        int fd = worker_ask_named(name, &(struct worker_message){.request = WORKER_FLUSH});
        if (fd >= 0)
            buffer_add(connections, &fd, sizeof fd);
    }
    buffer_free(&asked);
    free(line);
    fclose(sockets);
    return true;
}

int command_wait(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"timeout", 't', "SECONDS", 0, "Give up after this long (600)", 0}, {0}};
    static const struct argp argp = {options, parse_option,
                                     .doc =
                                         "Have this machine's workers for the cache finish their entries and "
                                         "uploads now, and wait for them."};
    double seconds = DEFAULT_SECONDS;
    cli_parse(&argp, argc, argv, &seconds);
    struct buffer connections = {0};
    if (!hurry_workers(&connections))
        return cli_fail("cannot look for workers in /proc/net/unix: %m");
    uint64_t deadline = clock_now() + (uint64_t)(seconds * SECOND);
    size_t busy = 0;
    for (size_t i = 0; i < connections.size / sizeof(int); i++) {
        int fd = ((int *)connections.data)[i];
        uint64_t now = clock_now();
        busy += !worker_await(fd, deadline > now ? deadline - now : MILLISECOND);
        close(fd);
    }
    buffer_free(&connections);
    return busy ? cli_fail("%zu still at work after %g s", busy, seconds) : EXIT_SUCCESS;
}
