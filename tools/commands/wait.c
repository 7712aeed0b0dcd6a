#include "base/settings.h"
#include "jobs/worker.h"
#include "tools/commands/commands.h"
#include "tools/common/cli.h"
#include "tools/common/quantity.h"

#include <errno.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_SECONDS 600
#define MAX_SECONDS 1e6

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    if (key != 't')
        return ARGP_ERR_UNKNOWN;
    double ns, *seconds = state->input;
    *seconds = quantity_parse_duration(argument, SECOND, &ns) ? ns / SECOND : 0;
    if (!(*seconds > 0 && *seconds <= MAX_SECONDS))
        argp_error(state, "--timeout takes a number of seconds, not '%s'", argument);
    return 0;
}

/* Root may wait for the workers of the cache's owner. Any other user's socket only has a worker's name. */
static uid_t other_user(void)
{
    struct stat folder;
    return geteuid() == 0 && settings.cache_dir && stat(settings.cache_dir, &folder) == 0 ? folder.st_uid
                                                                                          : geteuid();
}

/* The kernel lists the workers' sockets, so there is no registry that could go stale. */
static GHashTable *find_workers(void)
{
    FILE *sockets = fopen("/proc/net/unix", "re");
    if (!sockets)
        return NULL;
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    char prefix[WORKER_NAME_SIZE], *line = NULL;
    size_t capacity = 0;
    worker_name_prefix(prefix);
    while (getline(&line, &capacity, sockets) > 0) {
        const char *name = strstr(line, prefix);
        if (name)
            g_hash_table_add(names, g_strndup(name, strcspn(name, "\n")));
    }
    free(line);
    fclose(sockets);
    return names;
}

/* Returns how many were too busy to take the request. */
static size_t hurry_workers(GHashTable *names, uint64_t deadline, struct buffer *connections)
{
    size_t busy = 0;
    uid_t user = other_user();
    GHashTableIter each;
    g_hash_table_iter_init(&each, names);
    for (void *name; g_hash_table_iter_next(&each, &name, NULL);) {
        int fd = worker_ask_named(name, user, WORKER_FLUSH, deadline);
        busy += fd < 0 && errno == EAGAIN;
        if (fd >= 0)
            buffer_add(connections, &fd, sizeof fd);
    }
    return busy;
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
    g_autoptr(GHashTable) names = find_workers();
    if (!names)
        return cli_fail("cannot look for workers in /proc/net/unix: %m");
    uint64_t start = clock_now(), deadline = start + (uint64_t)(seconds * SECOND);
    size_t busy = hurry_workers(names, MIN(deadline, start + WORKER_BACKLOG_PATIENCE), &connections);
    for (size_t i = 0; i < connections.size / sizeof(int); i++) {
        int fd = ((int *)connections.data)[i];
        uint64_t now = clock_now();
        busy += !worker_await(fd, deadline > now ? deadline - now : MILLISECOND);
        close(fd);
    }
    buffer_free(&connections);
    return busy ? cli_fail("%zu still at work after %s", busy,
                           cli_duration((double)(clock_now() - start)).text)
                : EXIT_SUCCESS;
}
