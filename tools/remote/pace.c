#include "tools/remote/pace.h"

#include "jobs/remote.h"

#include <sys/socket.h>

/* About a megabyte a second. */
#define TIME_PER_BYTE MICROSECOND
#define LONGEST_WITH_A_CLIENT (10 * SECOND)

void pace_start(struct pace *pace, uint64_t allowance)
{
    pace->allowance = allowance;
    pace->started = pace->last_move = clock_now();
    pace->moved = 0;
}

uint64_t pace_delay(const struct pace *pace, uint64_t useful_bytes)
{
    uint64_t elapsed = clock_now() - pace->started, earned = useful_bytes * TIME_PER_BYTE;
    return elapsed > earned ? elapsed - earned : 0;
}

static bool client_waits(struct pace *pace, uint64_t now)
{
    if (now - pace->last_heartbeat < REMOTE_HEARTBEAT / 2)
        return true;
    pace->last_heartbeat = now;
    return now - pace->started < LONGEST_WITH_A_CLIENT &&
           send(pace->client, &(char){REMOTE_WAITING}, 1, MSG_NOSIGNAL) == 1;
}

bool pace_allows(struct pace *pace, uint64_t bytes)
{
    uint64_t now = clock_now();
    pace->moved += bytes;
    if (bytes)
        pace->last_move = now;
    return now - pace->last_move < pace->allowance && pace_delay(pace, pace->moved) < pace->allowance &&
           (pace->client < 0 || client_waits(pace, now));
}
