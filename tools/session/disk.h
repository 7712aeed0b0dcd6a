/* Watches over the folder that a session writes to.
 *
 * When a write fails, LTTng closes that file for good and tells nobody. It leaves half a packet, which makes
 * the whole trace unreadable, and a buffer that is never emptied again, for which a lossless application
 * waits. */
#pragma once

#include "tools/analysis/read/logbook.h"

struct disk;

/* The bytes that can still be written to a folder; UINT64_MAX if its file system does not say. */
uint64_t disk_room(const char *folder);
/* `margin` is the room to leave, for what the buffers still hold. `probe` is a file of ours in the folder,
 * which is made longer to learn whether anything more fits. */
struct disk *disk_watch(const char *folder, uint64_t margin, uint64_t max_size, int probe);
/* Why the session must stop now, or GAP_NONE. */
enum gap disk_check(struct disk *disk);
/* Once LTTng has stopped writing: cuts each file back to its last whole packet, and the trace to its largest
 * size. Says why the trace lacks its end, or GAP_NONE. */
enum gap disk_mend(const struct disk *disk);
void disk_free(struct disk *disk);
