#include "tools/session/relay.h"

#include "base/clock.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_DATA_PORT 5343

struct relay {
    unsigned long port;
    /* Sets of sockets' inode numbers, as texts. */
    GHashTable *earlier;
    GHashTable *own;
    uint64_t next_look;
};

static void add_connections(GHashTable *found, const char *table, unsigned long port)
{
    g_autofree char *text = NULL;
    g_auto(GStrv) lines = g_strsplit(g_file_get_contents(table, &text, NULL, NULL) ? text : "", "\n", 0);
    for (char **line = lines; *line; line++) {
        char remote_port[8], inode[24];
        /* State 01 is "established". */
        if (sscanf(*line, "%*s %*s %*[^:]:%7s 01 %*s %*s %*s %*s %*s %23s", remote_port, inode) == 2 &&
            strtoul(remote_port, NULL, 16) == port)
            g_hash_table_add(found, g_strdup(inode));
    }
}

static GHashTable *connections_to(unsigned long port)
{
    GHashTable *found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    add_connections(found, "/proc/net/tcp", port);
    add_connections(found, "/proc/net/tcp6", port);
    return found;
}

static gboolean is_in(void *inode, void *same, void *set)
{
    return g_hash_table_contains(set, inode);
}

struct relay *relay_watch(const char *url)
{
    g_auto(GStrv) parts = g_regex_split_simple(":\\d+:(\\d+)(?:/.*)?$", url, 0, 0);
    struct relay *relay = g_new0(struct relay, 1);
    relay->port = g_strv_length(parts) > 1 ? strtoul(parts[1], NULL, 10) : DEFAULT_DATA_PORT;
    relay->earlier = connections_to(relay->port);
    return relay;
}

void relay_find_connection(struct relay *relay)
{
    relay->own = connections_to(relay->port);
    g_hash_table_foreach_remove(relay->own, is_in, relay->earlier);
}

static bool is_connected(const struct relay *relay)
{
    g_autoptr(GHashTable) now = connections_to(relay->port);
    return g_hash_table_find(relay->own, is_in, now);
}

bool relay_is_lost(struct relay *relay)
{
    if (g_hash_table_size(relay->own) == 0 || clock_now() < relay->next_look)
        return false;
    relay->next_look = clock_now() + SECOND;
    /* The kernel may skip a line of its table while other connections come and go. */
    for (int look = 0; look < 3; look++) {
        if (is_connected(relay))
            return false;
    }
    return true;
}

void relay_free(struct relay *relay)
{
    g_hash_table_destroy(relay->earlier);
    g_hash_table_destroy(relay->own);
    g_free(relay);
}
