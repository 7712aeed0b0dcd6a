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
    struct claim claim = {.fd = folder_open(name, O_RDWR, &status), .key = key};
    if (claim.fd < 0)
        return claim;
    claim.held = folder_lock(claim.fd, 0);
    claim.waited = !claim.held && errno == EAGAIN;
    if (claim.waited)
        claim.held = folder_lock(claim.fd, patience);
    if (!claim.held)
        close(claim.fd);
    return claim;
}

void claim_drop(struct claim *claim)
{
    char name[NAME_SIZE];
    FILES_PATH(path);
    if (!claim->held)
        return;
    /* Those who wait have the file open, and get the lock although its name is gone. */
    name_lock(name, claim->key);
    if (folder_path(path, name))
        unlink(path);
    folder_unlock_and_close(claim->fd);
    claim->held = false;
}
