#include "tools/session/channel.h"

#include "tools/session/disk.h"

#include <glib.h>
#include <inttypes.h>
#include <unistd.h>

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)
/* A launch with its device times takes about 200 bytes. */
#define BEST_BUFFER (16 * MIB)
#define LEAST_BUFFER (128 * KIB)
#define HOST_BUDGET (512 * MIB)
#define SUBBUFFERS 8
/* In microseconds. Stopping a session does not wake a thread that waits for room, so no wait may be endless.
 */
#define LONGEST_WAIT "10000000"
#define METADATA_PERIOD "100000"

#define LTTNG(...) (sessiond_command(daemon, SESSIOND_SECONDS, NULL, __VA_ARGS__, NULL) == SESSIOND_SUCCEEDED)

static uint64_t processors(void)
{
    return (uint64_t)MAX(sysconf(_SC_NPROCESSORS_CONF), 1);
}

/* Buffers are per CPU and live in /dev/shm, of which a container often has only 64 MiB. When a disk is about
 * to fill up, what they hold must still fit on it. */
static uint64_t choose_buffer_size(const struct recording *recording)
{
    uint64_t budget = MIN(HOST_BUDGET, disk_room("/dev/shm") / 2);
    if (recording->folder)
        budget = MIN(budget, disk_room(recording->folder->path) / 4);
    return CLAMP(MIN(budget / recording->rank.on_host, recording->max_size) / processors(), LEAST_BUFFER,
                 BEST_BUFFER);
}

/* No event can be read without the metadata. LTTng would write it last, when the disk may be full or the
 * daemon dead. After 2.15 it takes no settings for that channel.
 *
 * Its consumer daemon can deadlock with this timer if the metadata's destination fails, and the session
 * daemon then answers nobody. So a relay, which may be lost at any time, gets no timer. */
static bool write_metadata_early(const struct sessiond *daemon, const char *session)
{
    return daemon->version > 215 ||
           LTTNG("enable-channel", "-u", "-s", session, "--buffers-uid", "--subbuf-size=4096",
                 "--num-subbuf=2", "--switch-timer=" METADATA_PERIOD, "metadata");
}

uint64_t channel_start(const struct sessiond *daemon, const char *session, const struct recording *recording)
{
    uint64_t size = recording->buffer_size ?: choose_buffer_size(recording);
    uint64_t subbuffer = (uint64_t)getpagesize();
    while (subbuffer * 2 * SUBBUFFERS <= size)
        subbuffer *= 2;
    g_autofree char *sizing = g_strdup_printf("--subbuf-size=%" PRIu64, subbuffer);
    /* The buffers belong to the user and not to the process, so that a crash loses nothing. */
    bool started = LTTNG("enable-channel", "-u", "-s", session, "--buffers-uid", sizing,
                         "--num-subbuf=" G_STRINGIFY(SUBBUFFERS),
                         recording->lossless ? "--blocking-timeout=" LONGEST_WAIT : "--discard", "clshim") &&
                   (!recording->folder || write_metadata_early(daemon, session)) &&
                   LTTNG("enable-event", "-u", "-s", session, "-c", "clshim", "clshim:*") &&
                   LTTNG("untrack", "-u", "-s", session, "--vpid", "--all") && LTTNG("start", session);
    return started ? subbuffer * SUBBUFFERS * processors() : 0;
}
