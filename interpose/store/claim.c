#include "store/claim.h"

#include "store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define NAME_SIZE 48

static void name_lock(char name[NAME_SIZE], struct digest key)
{
    snprintf(name, NAME_SIZE, "locks/%s", digest_text(key).text);
}

struct claim claim_take(struct digest key, uint64_t patience)
{
    char name[NAME_SIZE];
    struct stat status;
    name_lock(name, key);
    struct claim claim = {.key = key};
    for (uint64_t deadline = clock_now() + patience; (claim.fd = folder_open(name, O_RDWR, &status)) >= 0;) {
        uint64_t now = clock_now();
        claim.held = folder_lock(claim.fd, 0);
        if (!claim.held && errno == EAGAIN) {
            claim.waited = true;
            claim.held = folder_lock(claim.fd, deadline > now ? deadline - now : 0);
        }
        /* The last holder has removed this file, and others may already be locking a new one. */
        bool is_gone = claim.held && fstat(claim.fd, &status) == 0 && !status.st_nlink;
        if (claim.held && (!is_gone || now >= deadline))
            break;
        folder_unlock_and_close(claim.fd);
        claim.held = false;
        if (!is_gone)
            break;
    }
    return claim;
}

void claim_drop(struct claim *claim)
{
    char name[NAME_SIZE];
    FILES_PATH(path);
    if (!claim->held)
        return;
    name_lock(name, claim->key);
    if (folder_path(path, name))
        unlink(path);
    folder_unlock_and_close(claim->fd);
    claim->held = false;
}
